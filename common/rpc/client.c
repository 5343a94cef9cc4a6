#include "common/rpc/client.h"

#include "common/http/client.h"
#include "common/rpc/framing.h"
#include "common/rpc/grpc.h"

struct rpc_client {
    struct http_client *http;
};

struct call {
    struct framing framing;
    char *address;
    bool cut_off;
};

rpc_client *rpc_client_new(const struct rpc_client_config *config, GError **err)
{
    rpc_client client = { http_client_new(config->url, config->identity, config->server_name,
                                          config->ca, err) };

    return client.http ? g_memdup2(&client, sizeof client) : NULL;
}

void rpc_client_free(rpc_client *client)
{
    if (!client)
        return;
    http_client_free(client->http);
    g_free(client);
}

/* One at a time for back-pressure; all that are left once the status must follow them. */
static bool deliver_replies(struct call *call, GError **err)
{
    const http_exchange *http = call->framing.http;
    stream *s = &call->framing.stream;

    while (!s->inbox.head || http->in_ended || http->failure) {
        GBytes *reply;

        if (!framing_take(&call->framing, &reply, err))
            return false;
        if (!reply)
            break;
        stream_deliver(s, reply);
    }
    return true;
}

/* Bad framing is never the caller's fault. A proxy that cuts a reply short says why after it. */
static GError *explain_framing(const struct call *call, GError *flaw)
{
    const http_exchange *http = call->framing.http;
    GError *status =
        http->in_ended && http_header(http, "grpc-status") ? grpc_status_of(http) : NULL;

    if (status) {
        g_error_free(flaw);
        return status;
    }
    if (flaw->code == CODE_INVALID_ARGUMENT)
        flaw->code = CODE_INTERNAL;
    fail_within(&flaw, "the reply from %s: ", call->address);
    return flaw;
}

static void advance(void *arg)
{
    struct call *call = arg;
    const http_exchange *http = call->framing.http;
    stream *s = &call->framing.stream;
    bool foreign = http->in.size > 0 && !grpc_is_response(http);
    GError *error = NULL;

    stream_wake(s);
    if (s->peer_ended)
        return;
    if (!foreign && !deliver_replies(call, &error)) {
        stream_deliver_end(s, explain_framing(call, error));
    } else if (foreign || http->in_ended) {
        stream_deliver_end(s, grpc_status_of(http));
    } else if (http->failure) {
        call->cut_off = true;
        fail(&error, CODE_UNAVAILABLE, "lost the connection to %s: %s", call->address,
             http->failure->message);
        stream_deliver_end(s, error);
    }
}

static bool write_request(stream *s, GBytes *message, GError **err)
{
    framing_write((struct framing *)s, 0, message);
    return true;
}

static void want_reply(stream *s)
{
    advance(s);
}

static void end_requests(stream *s, const GError *status)
{
    http_end(((struct framing *)s)->http, NULL);
}

static void close_call(stream *s)
{
    struct call *call = (struct call *)s;

    framing_clear(&call->framing);
    http_close(call->framing.http);
    g_free(call->address);
    g_free(call);
}

static const struct stream_ops ops = {
    .writable = framing_writable,
    .write = write_request,
    .wanted = want_reply,
    .end = end_requests,
    .close = close_call,
};

static char **request_headers(const char *const *extra)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    g_autofree char *timeout = grpc_timeout_format(fiber_deadline() - now_ms());

    g_strv_builder_add_many(headers, "content-type", GRPC_CONTENT_TYPE, "te", "trailers",
                            HEADER_PROTOCOL, G_STRINGIFY(PROTOCOL_VERSION), NULL);
    if (timeout)
        g_strv_builder_add_many(headers, "grpc-timeout", timeout, NULL);
    if (*fiber_request_id())
        g_strv_builder_add_many(headers, HEADER_REQUEST_ID, fiber_request_id(), NULL);
    if (extra)
        g_strv_builder_addv(headers, (const char **)extra);
    return g_strv_builder_end(headers);
}

stream *rpc_open(rpc_client *client, enum method_id method, const char *const *headers,
                 GError **err)
{
    g_auto(GStrv) all = request_headers(headers);
    g_autofree char *address = g_strdup(http_client_address(client->http));
    http_exchange *http =
        http_request(client->http, "POST", methods[method].path, (const char *const *)all, err);

    if (!http)
        return NULL;
    struct call *call = g_new(struct call, 1);
    *call = (struct call){ { { &ops }, http }, g_steal_pointer(&address) };
    http->changed = advance;
    http->arg = call;
    return &call->framing.stream;
}

bool rpc_was_cut_off(const stream *call)
{
    return ((const struct call *)call)->cut_off;
}
