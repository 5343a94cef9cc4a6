#include "api/cli/client.h"

#include <errno.h>
#include <unistd.h>

#include "api/cli/local/home.h"
#include "common/daemon/config.h"

#define CLIENT_FILE_VERSION 1
#define CHECK_MS 15000
/* Long enough for a node to boot the first guest of a new size under emulation. */
#define CALL_MS 300000

struct client {
    endpoint *to;
    rpc_client *rpc;
};

static const char *setting(const char *name)
{
    const char *value = g_getenv(name);

    return value && *value ? value : NULL;
}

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
        !home_check_version(path, version, CLIENT_FILE_VERSION, err))
        return NULL;
    self->local = true;
    return g_steal_pointer(&self);
}

char *endpoint_format(const char *url, const char *token)
{
    return g_strdup_printf("[client]\nversion=%d\nurl=%s\ntoken=%s\n", CLIENT_FILE_VERSION, url,
                           token);
}

bool endpoint_is_remote(void)
{
    const char *url = setting("PADDOCK_URL");
    g_autoptr(endpoint) local = url ? endpoint_local(NULL) : NULL;

    return url && !(local && g_str_equal(url, local->url));
}

endpoint *endpoint_find(GError **err)
{
    const char *token = setting("PADDOCK_TOKEN");
    /* The local cluster's key goes to that cluster alone. */
    g_autoptr(endpoint) self = endpoint_is_remote() ? g_new0(endpoint, 1) : endpoint_local(err);

    if (!self)
        return NULL;
    if (!self->local)
        self->url = g_strdup(setting("PADDOCK_URL"));
    if (token) {
        g_free(self->token);
        self->token = g_strstrip(g_strdup(token));
    }
    if (setting("PADDOCK_CA") &&
        !g_file_get_contents(setting("PADDOCK_CA"), &self->ca, NULL, err)) {
        fail_within(err, "PADDOCK_CA: ");
        return NULL;
    }
    if (!self->token) {
        fail(err, CODE_UNAUTHENTICATED, "there is no key for %s; set PADDOCK_TOKEN", self->url);
        return NULL;
    }
    return g_steal_pointer(&self);
}

void endpoint_free(endpoint *self)
{
    if (!self)
        return;
    g_free(self->url);
    g_free(self->token);
    g_free(self->ca);
    g_free(self);
}

static bool check_token(const char *token, GError **err)
{
    for (; *token; token++)
        if (!g_ascii_isgraph(*token))
            return fail(err, CODE_UNAUTHENTICATED,
                        "the key holds a character that no key has; check PADDOCK_TOKEN");
    return true;
}

client *client_new(endpoint *to, GError **err)
{
    g_autoptr(client) self = g_new0(client, 1);

    self->to = to;
    if (!to || !check_token(to->token, err))
        return NULL;
    self->rpc = rpc_client_new(&(struct rpc_client_config){ .url = to->url, .ca = to->ca }, err);
    if (!self->rpc) {
        fail_within(err, "PADDOCK_URL: ");
        return NULL;
    }
    return g_steal_pointer(&self);
}

void client_free(client *self)
{
    rpc_client_free(self->rpc);
    endpoint_free(self->to);
    g_free(self);
}

stream *client_open(client *self, enum method_id method, GError **err)
{
    g_autofree char *bearer = g_strconcat("Bearer ", self->to->token, NULL);
    const char *const headers[] = { "authorization", bearer, NULL };
    g_autoptr(GError) error = NULL;
    stream *call = rpc_open(self->rpc, method, headers, &error);

    if (call)
        return call;
    if (error_code(error) != CODE_UNAVAILABLE)
        fail_with(err, error);
    else if (self->to->local)
        fail(err, CODE_UNAVAILABLE, "the local cluster is not running (%s); start it with %s",
             error->message, home_up_hint());
    else
        fail(err, CODE_UNAVAILABLE,
             "%s; check PADDOCK_URL, or unset it and start a local cluster with %s", error->message,
             home_up_hint());
    return NULL;
}

void *client_call(client *self, enum method_id method, const void *request, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CALL_MS);
    g_autoptr(GError) error = NULL;
    g_autoptr(stream) call = client_open(self, method, &error);
    void *reply = call ? stream_unary(call, request, methods[method].response, &error) : NULL;

    if (error_code(error) == CODE_DEADLINE_EXCEEDED)
        fail(err, CODE_DEADLINE_EXCEEDED, "%s did not answer in time; try again", self->to->url);
    else if (error)
        fail_with(err, error);
    return reply;
}

bool client_check(client *self, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CHECK_MS);
    PbListSandboxesRequest request = PB_INIT(ListSandboxesRequest);

    request.page_size = 1;
    g_autoptr(PbListSandboxesResponse) reply =
        client_call(self, METHOD_LIST_SANDBOXES, &request, err);
    return reply != NULL;
}
