#include "api/cli/client/endpoint.h"

#include <errno.h>
#include <unistd.h>

#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/client/home.h"
#include "api/cli/client/saved.h"
#include "common/base/config.h"

#define CLIENT_FILE_VERSION 1

static const char *chosen_by_option;

static bool check_client_file(const char *path, GError **err)
{
    if (access(path, R_OK) == 0)
        return true;
    if (errno == EACCES)
        return fail(err, CODE_PERMISSION_DENIED,
                    "the cluster in %s belongs to another user; take it over with %s, or set "
                    "PADDOCK_URL and PADDOCK_TOKEN",
                    home_folder(), home_up_hint());
    return fail(err, CODE_UNAVAILABLE,
                "no cluster is running in %s; start one with %s, or set PADDOCK_URL and "
                "PADDOCK_TOKEN",
                home_folder(), home_up_hint());
}

endpoint *endpoint_local(GError **err)
{
    g_autofree char *path = g_build_filename(home_folder(), CLIENT_FILE, NULL);
    g_autoptr(endpoint) self = g_new0(endpoint, 1);
    uint64_t version = 0;
    const struct setting settings[] = {
        { "version", SETTING_COUNT, &version, true },
        { "url", SETTING_TEXT, &self->url, true },
        { "token", SETTING_TEXT, &self->token, true },
        { 0 },
    };

    if (!check_client_file(path, err) || !config_read(path, "client", settings, err) ||
        !file_check_version(path, version, CLIENT_FILE_VERSION, err))
        return NULL;
    self->local = true;
    self->name = g_strdup(LOCAL_CLUSTER);
    return g_steal_pointer(&self);
}

char *endpoint_format(const char *url, const char *token)
{
    return g_strdup_printf("[client]\nversion=%d\nurl=%s\ntoken=%s\n", CLIENT_FILE_VERSION, url,
                           token);
}

void endpoint_choose(const char *name)
{
    chosen_by_option = name;
}

static bool is_local_url(const char *url)
{
    g_autoptr(endpoint) local = endpoint_local(NULL);

    return local && g_str_equal(url, local->url);
}

static bool choose_by_variables(struct choice *out, GError **err)
{
    const char *url = variable("PADDOCK_URL"), *name = variable("PADDOCK_CLUSTER");

    if (url && name)
        return fail(
            err, CODE_INVALID_ARGUMENT,
            "both PADDOCK_URL and PADDOCK_CLUSTER say which cluster; unset one, or give --cluster");
    if (url)
        *out = (struct choice){ is_local_url(url) ? LOCAL_CLUSTER : NULL, "PADDOCK_URL" };
    else if (name)
        *out = (struct choice){ name, "PADDOCK_CLUSTER" };
    else if (variable("PADDOCK_HOME"))
        *out = (struct choice){ LOCAL_CLUSTER, "PADDOCK_HOME" };
    return true;
}

bool endpoint_choice(struct choice *out, GError **err)
{
    *out = (struct choice){ chosen_by_option, chosen_by_option ? "--cluster" : NULL };
    if (!out->by && !choose_by_variables(out, err))
        return false;
    if (out->by)
        return true;
    g_autoptr(saved) all = saved_read(err);
    if (all)
        out->name = saved_current(all);
    return all != NULL;
}

bool endpoint_is_remote(void)
{
    struct choice choice;

    return !endpoint_choice(&choice, NULL) || g_strcmp0(choice.name, LOCAL_CLUSTER) != 0;
}

static endpoint *open_choice(const char *name, GError **err)
{
    if (!name)
        return g_memdup2(&(endpoint){ .url = g_strdup(variable("PADDOCK_URL")) }, sizeof(endpoint));
    if (g_str_equal(name, LOCAL_CLUSTER))
        return endpoint_local(err);
    g_autoptr(saved) all = saved_read(err);
    return all ? saved_get(all, name, err) : NULL;
}

/* Nothing says which cluster the variable's key is for, so alone it stays on this machine. */
static bool take_token(endpoint *self, GError **err)
{
    const char *token = chosen_by_option ? NULL : variable("PADDOCK_TOKEN");

    if (!token)
        return self->token || fail(err, CODE_UNAUTHENTICATED,
                                   "there is no key for %s; set PADDOCK_TOKEN, or unset "
                                   "PADDOCK_URL and use `paddock login`",
                                   self->url);
    if (self->name && !self->local)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "PADDOCK_TOKEN is set without PADDOCK_URL, and may not be a key of the saved "
                    "cluster %s; set both, unset it, or give --cluster",
                    self->name);
    g_free(self->token);
    self->token = g_strstrip(g_strdup(token));
    return true;
}

endpoint *endpoint_find(GError **err)
{
    struct choice choice;
    g_autoptr(endpoint) self = endpoint_choice(&choice, err) ? open_choice(choice.name, err) : NULL;
    const char *ca = variable("PADDOCK_CA");

    if (!self || !take_token(self, err))
        return NULL;
    if (ca && !self->name && !g_file_get_contents(ca, &self->ca, NULL, err)) {
        fail_within(err, "PADDOCK_CA: ");
        return NULL;
    }
    return g_steal_pointer(&self);
}

void endpoint_free(endpoint *self)
{
    if (!self)
        return;
    g_free(self->name);
    g_free(self->url);
    g_free(self->token);
    g_free(self->ca);
    g_free(self);
}
