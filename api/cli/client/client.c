#include "api/cli/client/client.h"

#include "api/cli/client/home.h"
#include "common/base/marks.h"
#include "common/http/address.h"

#define CHECK_MS 15000
/* Long enough for a node to boot the first guest of a new size under emulation. */
#define CALL_MS 300000
#define PATIENCE_SECONDS 3600

struct client {
    endpoint *to;
    rpc_client *rpc;
    int64_t wait_ms;
    bool has_called;
};

static bool check_token(const endpoint *to, GError **err)
{
    for (const char *at = to->token; *at; at++)
        if (!g_ascii_isgraph(*at))
            return fail(err, CODE_UNAUTHENTICATED, "the key holds a character that no key has; %s",
                        to->name && !to->local ? "log in with the key alone"
                                               : "check PADDOCK_TOKEN");
    return true;
}

static bool check_private(const char *url, GError **err)
{
    g_autofree char *scheme = NULL;
    g_autofree char *host = NULL;

    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, &scheme, &host, NULL, err))
        return false;
    return g_str_equal(scheme, "https") || address_names_loopback(host) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s would carry the key unencrypted to another machine; use https://", url);
}

client *client_new(endpoint *to, GError **err)
{
    g_autoptr(client) self = g_new0(client, 1);

    self->to = to;
    if (!to || !check_token(to, err))
        return NULL;
    self->rpc = rpc_client_new(&(struct rpc_client_config){ .url = to->url, .ca = to->ca }, err);
    if (self->rpc && check_private(to->url, err))
        return g_steal_pointer(&self);
    if (!to->name)
        fail_within(err, "PADDOCK_URL: ");
    return NULL;
}

client *client_find(GError **err)
{
    return client_new(endpoint_find(err), err);
}

void client_free(client *self)
{
    rpc_client_free(self->rpc);
    endpoint_free(self->to);
    g_free(self);
}

const endpoint *client_endpoint(const client *self)
{
    return self->to;
}

void client_allow_wait(client *self, double seconds)
{
    self->wait_ms = (int64_t)(seconds * 1000);
}

/* After `paddock down` anyone may take the port, so a command that lasts looks again. */
static bool check_still_up(const endpoint *to, GError **err)
{
    g_autoptr(endpoint) now = endpoint_local(NULL);

    return (now && g_str_equal(now->url, to->url)) ||
           fail(err, CODE_UNAVAILABLE, "it was taken down");
}

static void explain_failure(const endpoint *to, const GError *error, GError **err)
{
    if (error_code(error) != CODE_UNAVAILABLE)
        fail_with(err, error);
    else if (to->local)
        fail(err, CODE_UNAVAILABLE, "the local cluster is not running (%s); start it with %s",
             error->message, home_up_hint());
    else if (to->name)
        fail(err, CODE_UNAVAILABLE,
             "%s; check the URL of cluster %s, and that `paddock login --ca` named its authority",
             error->message, to->name);
    else
        fail(err, CODE_UNAVAILABLE,
             "%s; check PADDOCK_URL%s, or unset it and start a local cluster with %s",
             error->message, g_str_has_prefix(to->url, "https") ? " and PADDOCK_CA" : "",
             home_up_hint());
}

stream *client_open(client *self, enum method_id method, GError **err)
{
    g_autofree char *bearer = g_strconcat("Bearer ", self->to->token, NULL);
    const char *const headers[] = { "authorization", bearer, NULL };
    g_autoptr(GError) error = NULL;
    bool safe = !self->to->local || !self->has_called || check_still_up(self->to, &error);
    stream *call = safe ? rpc_open(self->rpc, method, headers, &error) : NULL;

    self->has_called = true;
    if (!call)
        explain_failure(self->to, error, err);
    return call;
}

stream *client_ask(client *self, enum method_id method, const void *request, GError **err)
{
    stream *call = client_open(self, method, err);

    if (call) {
        stream_send_pb(call, request, NULL);
        stream_end(call, NULL);
    }
    return call;
}

void *client_call(client *self, enum method_id method, const void *request, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CALL_MS + self->wait_ms);
    g_autoptr(GError) error = NULL;
    g_autoptr(stream) call = client_open(self, method, &error);
    void *reply = call ? stream_unary(call, request, methods[method].response, &error) : NULL;

    if (error_code(error) == CODE_DEADLINE_EXCEEDED)
        fail(err, CODE_DEADLINE_EXCEEDED, "%s did not answer in time; try again", self->to->url);
    else if (error_code(error) == CODE_UNIMPLEMENTED &&
             g_str_has_prefix(error->message, NO_SUCH_METHOD))
        fail(err, CODE_UNIMPLEMENTED, "the cluster at %s is too old for this command; upgrade it",
             self->to->url);
    else if (error)
        fail_with(err, error);
    return reply;
}

void *client_call_paced(client *self, enum method_id method, const void *request, GError **err)
{
    do {
        g_autoptr(GError) error = NULL;
        void *reply = client_call(self, method, request, &error);

        if (reply)
            return reply;
        if (!error_is_throttling(error)) {
            fail_with(err, error);
            return NULL;
        }
    } while (pause_to_retry(err));
    return NULL;
}

void *client_call_once(enum method_id method, const void *request, GError **err)
{
    g_autoptr(client) api = client_find(err);

    return api ? client_call(api, method, request, err) : NULL;
}

void *client_call_patiently(enum method_id method, const void *request, GError **err)
{
    g_autoptr(client) self = client_find(err);

    if (!self)
        return NULL;
    client_allow_wait(self, PATIENCE_SECONDS);
    return client_call(self, method, request, err);
}

bool client_print(bool json, enum method_id method, const void *request, const struct view *view,
                  GError **err)
{
    void *reply = client_call_once(method, request, err);

    if (!reply)
        return false;
    print_one(json, view, reply);
    pb_free(reply);
    return true;
}

bool client_check(client *self, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CHECK_MS);
    g_autoptr(PbKey) key =
        client_call(self, METHOD_WHO_AM_I, &(PbWhoAmIRequest)PB_INIT(WhoAmIRequest), err);

    return key != NULL;
}

client *client_shared(GError **err)
{
    static client *api;

    return api ?: (api = client_find(err));
}

const char *client_cluster(const client *api)
{
    const endpoint *to = client_endpoint(api);

    /* A local cluster's port may change. */
    return to->local ? cell("the local cluster in %s", home_folder()) : cell("%s", to->url);
}

bool client_destroy_sandbox(client *api, const char *name, GError **err)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);
    g_autoptr(GError) error = NULL;

    request.sandbox = (char *)name;
    pb_free(client_call_paced(api, METHOD_DESTROY_SANDBOX, &request, &error));
    return !error || error_code(error) == CODE_NOT_FOUND || fail_with(err, error);
}
