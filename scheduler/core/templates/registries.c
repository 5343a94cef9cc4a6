#include "scheduler/core/templates/registries.h"

#include "common/base/text.h"
#include "common/templates/reference.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/secrets.h"
#include "scheduler/core/templates/catalog.h"

#define RULES_NAME "rules"
#define DEFAULT_TEMPLATES_PER_TENANT 10000
#define REGISTRIES_MAX 256
#define LOGINS_MAX 100
#define USER_BYTES_MAX 256
#define PASSWORD_BYTES_MAX ((size_t)4 << 10)

/* Public ones, whose names cannot lead into the operator's own network. */
static char *default_registries[] = { "docker.io", "gcr.io", "ghcr.io", "mcr.microsoft.com",
                                      "quay.io" };

/* Where a registry sends its clients for tokens and layers. */
static const struct {
    const char *registry, *host;
} companions[] = {
    { "docker.io", "registry-1.docker.io" },
    { "docker.io", "auth.docker.io" },
    { "docker.io", "production.cloudflare.docker.com" },
    { "docker.io", "production.cloudfront.docker.com" },
    { "docker.io", "docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com" },
    { "ghcr.io", "pkg-containers.githubusercontent.com" },
    { "mcr.microsoft.com", "*.data.mcr.microsoft.com" },
    { "quay.io", "*.quay.io" },
    { "quay.io", "quayio-production-s3.s3.amazonaws.com" },
};

static const PbTemplateRules default_rules = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(TemplateRules)),
                                               G_N_ELEMENTS(default_registries), default_registries,
                                               DEFAULT_TEMPLATES_PER_TENANT };

const PbTemplateRules *template_rules(const core *c)
{
    const PbDocument *found = document_find(c, EVERYONE, PB_DOCUMENT_TEMPLATE_RULES, RULES_NAME);

    return found ? found->template_rules : &default_rules;
}

static GPtrArray *registries_of(const PbTemplateRules *rules)
{
    GPtrArray *all = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    for (size_t i = 0; i < rules->n_registries; i++)
        g_ptr_array_add(all, g_strdup(rules->registries[i]));
    return all;
}

bool registry_check(const core *c, const char *registry, GError **err)
{
    g_autoptr(GPtrArray) allowed = registries_of(template_rules(c));

    return registries_include((const char *const *)allowed->pdata, registry) ||
           fail(err, CODE_PERMISSION_DENIED,
                "this cluster does not pull from %s; an operator can allow it with `paddock "
                "template rules --allow %s`, or you can import an archive of the image",
                registry, registry);
}

static struct seal_label label_of(const char *tenant, const char *registry)
{
    return (struct seal_label){ tenant, "login", registry };
}

bool registry_equip(const core *c, const char *tenant, PbMakeOrder *order, GError **err)
{
    g_autoptr(reference) image = reference_parse(order->image, err);

    if (!image || !registry_check(c, image->registry, err))
        return false;
    const PbDocument *found = document_find(c, tenant, PB_DOCUMENT_LOGIN, image->registry);
    GPtrArray *hosts = registries_of(template_rules(c));

    for (size_t i = 0; i < G_N_ELEMENTS(companions); i++)
        if (g_str_equal(companions[i].registry, image->registry))
            g_ptr_array_add(hosts, g_strdup(companions[i].host));
    order->n_registries = hosts->len;
    order->registries = (char **)g_ptr_array_free(hosts, FALSE);
    if (!found)
        return true;
    struct seal_label label = label_of(tenant, image->registry);
    order->user = g_strdup(found->login->user);
    order->password = unseal_secret(c, &label, &found->login->sealed_password, err);
    return order->password != NULL;
}

bool handle_get_template_rules(core *c, call *from, const PbGetTemplateRulesRequest *request,
                               GError **err)
{
    return call_reply(c, from, template_rules(c));
}

static bool change_registries(GPtrArray *all, char *const *texts, size_t count, bool allow,
                              bool retried, GError **err)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *pattern = registry_parse(texts[i], true, err);
        unsigned at;

        if (!pattern)
            return false;
        if (g_ptr_array_find_with_equal_func(all, pattern, g_str_equal, &at))
            g_ptr_array_remove_index(all, at);
        else if (!allow && !retried)
            return fail(err, CODE_NOT_FOUND,
                        "%s is not on the list; `paddock template rules` shows those that are",
                        pattern);
        if (allow)
            g_ptr_array_add(all, g_steal_pointer(&pattern));
        if (all->len > REGISTRIES_MAX)
            return fail(err, CODE_INVALID_ARGUMENT,
                        "the list holds up to %d registries; use *.HOST for several",
                        REGISTRIES_MAX);
    }
    return true;
}

bool handle_update_template_rules(core *c, call *from, const PbUpdateTemplateRulesRequest *request,
                                  GError **err)
{
    PbTemplateRules rules = request->reset ? default_rules : *template_rules(c);
    g_autoptr(GPtrArray) all = registries_of(&rules);

    if (!change_registries(all, request->disallow, request->n_disallow, false, from->retried,
                           err) ||
        !change_registries(all, request->allow, request->n_allow, true, from->retried, err) ||
        !check_store(c, err))
        return false;
    g_ptr_array_sort(all, compare_names);
    LIST_LEND(&rules, registries, all);
    rules.templates_per_tenant = request->templates_per_tenant ?: rules.templates_per_tenant;
    store_document(c, DOCUMENT(EVERYONE, RULES_NAME, TEMPLATE_RULES, template_rules, &rules));
    return reply_when_stored(c, from, &rules);
}

static PbRegistryLogin *login_describe(const PbDocument *document)
{
    PbTimestamp updated = timestamp_of(document->login->updated_us);
    PbRegistryLogin shown = PB_INIT(RegistryLogin);

    shown.registry = document->name;
    shown.user = document->login->user;
    shown.updated_at = &updated;
    return pb_copy(&shown);
}

static bool is_plain(const char *text, size_t most)
{
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return *text && strlen(text) <= most;
}

static bool check_login(const core *c, const char *tenant, const char *registry,
                        const PbSetRegistryLoginRequest *request, GError **err)
{
    g_autoptr(GPtrArray) all = documents_list(c, tenant, PB_DOCUMENT_LOGIN, "", LOGINS_MAX);

    if (!is_plain(request->user, USER_BYTES_MAX) || strchr(request->user, ':'))
        return fail(err, CODE_INVALID_ARGUMENT, "user: give 1 to %d bytes of text, with no colon",
                    USER_BYTES_MAX);
    if (!is_plain(request->password, PASSWORD_BYTES_MAX))
        return fail(err, CODE_INVALID_ARGUMENT, "password: give one line of up to %zu KiB",
                    PASSWORD_BYTES_MAX >> 10);
    return all->len < LOGINS_MAX || document_find(c, tenant, PB_DOCUMENT_LOGIN, registry) ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "this tenant has %d logins, which is the limit; remove one with `paddock template "
                "logout`",
                LOGINS_MAX);
}

bool handle_set_registry_login(core *c, call *from, const PbSetRegistryLoginRequest *request,
                               GError **err)
{
    const char *tenant = from->tenant->name;
    g_autofree char *registry = registry_parse(request->registry, false, err);

    if (!registry || !check_login(c, tenant, registry, request, err) || !check_store(c, err))
        return false;
    struct seal_label label = label_of(tenant, registry);
    g_autoptr(GBytes) sealed = seal_secret(c, &label, request->password);
    PbLoginRecord record = PB_INIT(LoginRecord);
    const PbDocument *document = DOCUMENT(tenant, registry, LOGIN, login, &record);

    record.user = request->user;
    record.sealed_password.data = (uint8_t *)g_bytes_get_data(sealed, &record.sealed_password.len);
    record.updated_us = c->wall_us;
    store_document(c, document);
    g_autoptr(PbRegistryLogin) shown = login_describe(document);
    return reply_when_stored(c, from, shown);
}

bool handle_delete_registry_login(core *c, call *from, const PbDeleteRegistryLoginRequest *request,
                                  GError **err)
{
    g_autofree char *registry = registry_parse(request->registry, false, err);

    if (!registry || !check_store(c, err))
        return false;
    const PbDocument *found = document_find(c, from->tenant->name, PB_DOCUMENT_LOGIN, registry);
    if (from->retried && (!found || call_precedes(c, from, found->login->updated_us)))
        return reply_when_stored(
            c, from,
            &(PbRegistryLogin){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(RegistryLogin)), registry });
    if (!found)
        return fail(err, CODE_NOT_FOUND,
                    "there is no login for %s; `paddock template logins` shows those that exist",
                    registry);
    g_autoptr(PbRegistryLogin) shown = login_describe(found);
    erase_document(c, found);
    return reply_when_stored(c, from, shown);
}

bool handle_list_registry_logins(core *c, call *from, const PbListRegistryLoginsRequest *request,
                                 GError **err)
{
    g_autoptr(GPtrArray) all =
        documents_list(c, from->tenant->name, PB_DOCUMENT_LOGIN, "", LOGINS_MAX);
    g_autoptr(GPtrArray) shown = g_ptr_array_new_with_free_func(pb_free);
    PbListRegistryLoginsResponse reply = PB_INIT(ListRegistryLoginsResponse);

    for (unsigned i = 0; i < all->len; i++)
        g_ptr_array_add(shown, login_describe(all->pdata[i]));
    LIST_LEND(&reply, logins, shown);
    return call_reply(c, from, &reply);
}
