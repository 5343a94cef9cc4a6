#include "api/cli/services/service.h"

#include "api/cli/base/print.h"
#include "api/cli/base/values.h"
#include "api/cli/options/fields.h"
#include "common/network/companion.h"

#define TIMEOUT_SECONDS 300
#define SHARED_KEYS "template, cpus, memory, disk, env, timeout"

static void service_free(void *arg)
{
    service *self = arg;

    g_strfreev(self->models);
    g_strfreev(self->command);
    g_strfreev(self->words.env);
    g_free(self);
}

static service *add(services *all, const char *name, const struct service_kind *kind)
{
    service *self = g_new(service, 1);

    *self =
        (service){ name, kind, .port = kind ? kind->port : 0, .timeout_seconds = TIMEOUT_SECONDS };
    g_ptr_array_add(all, self);
    return self;
}

static bool check_kind(const char *text, GError **err)
{
    return service_kind_find(text) || fail(err, CODE_INVALID_ARGUMENT,
                                           "\"%s\" is no known service; give " SERVICE_KINDS, text);
}

static bool check_model(const char *text, GError **err)
{
    return g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9._:/-]{0,199}\\z", text, 0, 0) ||
           fail(err, CODE_INVALID_ARGUMENT, "\"%s\" is no model; give one such as qwen3:8b", text);
}

static bool check_scheme(const char *text, GError **err)
{
    return g_regex_match_simple("^[a-z][a-z0-9+.-]*\\z", text, 0, 0) ||
           fail(err, CODE_INVALID_ARGUMENT, "give the word that starts its URL, such as http");
}

static bool check_port(const char *text, GError **err)
{
    return parse_count("", text, 1, UINT16_MAX, &(uint64_t){ 0 }, err);
}

static bool check_timeout(const char *text, GError **err)
{
    return parse_duration("", text, &(uint32_t){ 0 }, err);
}

static bool read_known(const yml *node, service *self, GError **err)
{
    return yml_check_keys(node,
                          self->kind->fetch ? "kind, version, models, " SHARED_KEYS
                                            : "kind, version, " SHARED_KEYS,
                          err) &&
           field_text(node, "version", service_version_check, &self->version, err) &&
           field_list(node, "models", check_model, &self->models, err);
}

static bool read_own(const yml *node, service *self, GError **err)
{
    const yml *command = yml_get(node, "command");
    char *line = NULL, *port = NULL;

    if (!command || !yml_get(node, "template") || !yml_get(node, "port"))
        return yml_fail(node, err,
                        "it is not " SERVICE_KINDS ", so give it one of those as its `kind`, or a "
                        "`template`, a `command` and a `port`");
    if (!yml_check_keys(node, "command, port, ready, scheme, user, " SHARED_KEYS, err) ||
        !(command->kind == YML_LIST ? yml_texts(command, &self->command, err)
                                    : field_text(node, "command", NULL, &line, err)) ||
        !field_text(node, "port", check_port, &port, err))
        return false;
    if (line)
        self->command = g_strdupv((char *[]){ "/bin/sh", "-c", line, NULL });
    self->port = g_ascii_strtoull(port, NULL, 10);
    return (*self->command || yml_fail(command, err, "it is empty; give the server's command")) &&
           field_text(node, "ready", NULL, &self->ready, err) &&
           field_text(node, "user", NULL, &self->user, err) &&
           field_text(node, "scheme", check_scheme, &self->scheme, err);
}

static bool read_one(const yml *node, services *all, GError **err)
{
    g_autoptr(GError) error = NULL;
    char *kind = (char *)node->key, *timeout = NULL;

    if (!companion_host_check(node->key, &error))
        return yml_fail(node, err, "%s", error->message);
    if (!field_text(node, "kind", check_kind, &kind, err))
        return false;
    /* With a command of its own, a known name is only a name. */
    service *self =
        add(all, node->key,
            yml_get(node, "command") && !yml_get(node, "kind") ? NULL : service_kind_find(kind));

    if (self->kind && (node->kind == YML_TEXT || node->kind == YML_NUMBER)) {
        self->version = (char *)node->text;
        return field_check(node, service_version_check, err);
    }
    return (self->kind ? read_known : read_own)(node, self, err) &&
           field_machine(node, &self->words, err) &&
           field_text(node, "timeout", check_timeout, &timeout, err) &&
           parse_duration("timeout", timeout, &self->timeout_seconds, err);
}

services *services_read(const yml *node, GError **err)
{
    g_autoptr(services) all = g_ptr_array_new_with_free_func(service_free);

    if (!yml_expect(node, YML_MAP, err))
        return NULL;
    if (node && node->count > COMPANIONS_MAX) {
        yml_set_error(node, err, "a task may have up to %d", COMPANIONS_MAX);
        return NULL;
    }
    for (size_t i = 0; node && i < node->count; i++)
        if (!read_one(node->items[i], all, err))
            return NULL;
    return g_steal_pointer(&all);
}

static bool parse_one(const char *word, services *all, GError **err)
{
    const char *name = cell("%.*s", (int)strcspn(word, ":"), word), *colon = strchr(word, ':');

    if (!check_kind(name, err) || (colon && !service_version_check(colon + 1, err)))
        return false;
    for (unsigned i = 0; i < all->len; i++)
        if (g_str_equal(((service *)all->pdata[i])->name, name))
            return fail(err, CODE_INVALID_ARGUMENT, "%s is given twice; give it once", name);
    add(all, name, service_kind_find(name))->version = colon ? (char *)colon + 1 : NULL;
    return true;
}

services *services_parse(char *const *words, GError **err)
{
    g_autoptr(services) all = g_ptr_array_new_with_free_func(service_free);

    for (; words && *words; words++)
        if (!parse_one(*words, all, err)) {
            fail_within(err, "--service: ");
            return NULL;
        }
    return g_steal_pointer(&all);
}

const char *service_variable(const service *self, const char *ending)
{
    g_autofree char *loud = g_ascii_strup(self->name, -1);

    return cell("PADDOCK_%s_%s", g_strdelimit(loud, "-", '_'), ending);
}

const char *service_host(const service *self)
{
    return cell("%s" COMPANION_DOMAIN, self->name);
}

const char *service_url(const service *self)
{
    if (self->kind)
        return cell("%s%s:%u%s", self->kind->before_host, service_host(self), self->port,
                    self->kind->after_port);
    return cell("%s://%s:%u", self->scheme ?: "tcp", service_host(self), self->port);
}
