#include "api/compat/e2b/envd/rpc.h"

#include "common/rpc/connect.h"
#include "common/rpc/served.h"

#define QUIET_SECONDS 90
#define QUIET_SECONDS_MAX 86400
#define BASIC "Basic "

/* They do not say JSON, so that the text passes through as it is. */
static const struct dialect unary = { "application/json", PROTOCOL_CONNECT_UNARY };
static const struct dialect streaming = { "application/connect+json", PROTOCOL_CONNECT_STREAM };
static const struct method foreign;

bool envd_send(struct envd_rpc *call, json_t *message, GError **err)
{
    g_autoptr(json_t) taken = message;
    char *text = json_dumps(taken, JSON_COMPACT);

    if (!text)
        return fail(err, CODE_INTERNAL, "the sandbox's reply cannot be written as JSON");
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    return stream_send(call->client, bytes, err);
}

bool envd_receive(struct envd_rpc *call, GError **err)
{
    g_autoptr(GBytes) text = NULL;

    g_clear_pointer(&call->request, json_decref);
    return stream_recv(call->client, &text, err) &&
           (!text || (call->request = fields_parse(text, err)));
}

/* It picks the Unix user, and proves nothing. */
static char *read_user(const char *authorization, GError **err)
{
    gsize size = 0;

    if (!authorization || g_ascii_strncasecmp(authorization, BASIC, strlen(BASIC)) != 0)
        return g_strdup("");
    g_autofree char *pair = (char *)g_base64_decode(authorization + strlen(BASIC), &size);
    const char *colon = size ? memchr(pair, ':', size) : NULL;

    if (colon && g_utf8_validate_len(pair, colon - pair, NULL))
        return g_strndup(pair, colon - pair);
    fail(err, CODE_UNAUTHENTICATED, "Authorization: give Basic, and \"NAME:\" in base64");
    return NULL;
}

static bool read_headers(struct envd_rpc *call, const struct dialect *dialect, GError **err)
{
    const http_exchange *http = call->visit->exchange;
    const char *type = http_header(http, "content-type") ?: "";
    const char *timeout = http_header(http, "connect-timeout-ms");
    const char *quiet = http_header(http, "keepalive-ping-interval");
    gint64 seconds = QUIET_SECONDS;

    if (g_ascii_strncasecmp(type, dialect->content_type, strlen(dialect->content_type)) != 0)
        return fail(err, CODE_INVALID_ARGUMENT, "set Content-Type to %s", dialect->content_type);
    if (timeout && !connect_timeout_parse(timeout, &call->timeout_ms))
        return fail(err, CODE_INVALID_ARGUMENT, "Connect-Timeout-Ms: give a number such as 5000");
    if (quiet && !g_ascii_string_to_signed(quiet, 10, 1, QUIET_SECONDS_MAX, &seconds, NULL))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "Keepalive-Ping-Interval: give from 1 to %d seconds", QUIET_SECONDS_MAX);
    call->quiet_ms = seconds * 1000;
    return (call->user = read_user(http_header(http, "authorization"), err)) != NULL;
}

static bool run(struct envd_rpc *call, const struct envd_method *method, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(call->timeout_ms ?: NO_DEADLINE);
    g_autoptr(GBytes) extra = NULL;

    if (!envd_receive(call, err))
        return false;
    if (!call->request)
        return fail(err, CODE_INVALID_ARGUMENT, "the call ended without a request");
    /* An answer that begins before the request has ended costs the connection its reuse. */
    if (method->kind == ENVD_SERVER_STREAM && !stream_recv(call->client, &extra, err))
        return false;
    return method->serve(call, err);
}

void envd_serve_rpc(const struct e2b_visit *visit, const struct envd_method *method)
{
    const struct dialect *dialect = method->kind == ENVD_UNARY ? &unary : &streaming;
    g_autoptr(GError) status = NULL;
    struct served served;

    served_init(&served, visit->exchange, dialect, &foreign);
    struct envd_rpc call = { visit, served.call.stream };
    bool ok = read_headers(&call, dialect, &status) && run(&call, method, &status);
    bool gone = !ok && envd_judge(visit, &status);

    /* A stream that just breaks off is what makes a client ask whether the sandbox lives. */
    if (gone && !visit->exchange->responded)
        e2b_answer_gone(visit);
    else if (!gone && (dialect == &streaming || !visit->exchange->responded))
        served_finish(&served, status);
    stream_close(call.client);
    json_decref(call.request);
    g_free(call.user);
}
