#include "api/compat/e2b/ports/proxy.h"

#include <string.h>

#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/ports/answer.h"
#include "api/server/inner.h"
#include "common/http/body.h"

/* With its chunk's framing and its envelope, this fits one frame of the guest channel. */
#define PIECE_MAX (((size_t)64 << 10) - 128)
#define PARTING_MS 1000

/* They are about one connection, and go no further. */
static const char *const hop_headers[] = {
    "connection", "keep-alive",        "proxy-connection", "te",
    "trailer",    "transfer-encoding", "upgrade",          NULL,
};
static const char *const own_headers[] = {
    "host", "expect", "e2b-sandbox-id", "e2b-sandbox-port", "e2b-traffic-access-token", NULL,
};
/* So that no browser or cache takes a sandbox's answer for the API's own. */
static const char *const foreign_marks[] = {
    "content-security-policy",
    "sandbox",
    "x-content-type-options",
    "nosniff",
    "cache-control",
    "no-store",
    NULL,
};
/* They would speak for the API's origin as a whole, or outrank the marks in a cache before it. */
static const char *const origin_headers[] = {
    "alt-svc",   "clear-site-data",           "edge-control",      "nel",
    "report-to", "strict-transport-security", "surrogate-control", NULL,
};

struct proxy {
    http_exchange *exchange;
    stream *call;
    bool own_origin;
    bool wants_websocket;
    bool chunked; /* the request's body, as the server gets it */
    bool responded;
};

static bool send_data(const struct proxy *self, const void *data, size_t size, GError **err)
{
    PbPortData message = PB_INIT(PortData);

    message.data = (ProtobufCBinaryData){ size, (uint8_t *)data };
    return stream_send_pb(self->call, &message, err);
}

/* If the call is over, receiving says why. */
static void send_body(void *arg)
{
    const struct proxy *self = arg;
    http_exchange *exchange = self->exchange;
    g_autoptr(GString) piece = g_string_new(NULL);

    for (bool more = true; more && http_await(exchange, 1, NULL);) {
        size_t size = MIN(exchange->in.size, PIECE_MAX);

        g_string_truncate(piece, 0);
        if (self->chunked)
            g_string_printf(piece, "%zx\r\n", size);
        g_string_append_len(piece, (const char *)exchange->in.data, (gssize)size);
        g_string_append(piece, self->chunked ? "\r\n" : "");
        http_consume(exchange, size);
        more = piece->len > 0 && send_data(self, piece->str, piece->len, NULL) && size > 0;
    }
}

static void add_host(GString *head, const struct e2b_visit *visit, const char *mask)
{
    const char *host =
        http_header(visit->exchange, ":authority") ?: http_header(visit->exchange, "host") ?: "";
    g_autoptr(GString) masked = g_string_new(mask);
    g_autofree char *port = g_strdup_printf("%u", visit->port);

    g_string_replace(masked, "${PORT}", port, 0);
    g_string_append_printf(head, "host: %s\r\n", *mask ? masked->str : host);
    if (*mask && !http_header(visit->exchange, "x-forwarded-host"))
        g_string_append_printf(head, "x-forwarded-host: %s\r\n", host);
}

static GString *head_of(const struct proxy *self, const struct e2b_visit *visit, const char *mask)
{
    const http_exchange *exchange = self->exchange;
    g_autofree const char **names = http_header_names(exchange);
    GString *head = g_string_new(NULL);

    g_string_printf(head, "%s %s HTTP/1.1\r\n", http_header(exchange, ":method"),
                    http_header(exchange, ":path") ?: "/");
    add_host(head, visit, mask);
    for (const char **name = names; *name; name++)
        if (**name != ':' && !g_strv_contains(hop_headers, *name) &&
            !g_strv_contains(own_headers, *name))
            g_string_append_printf(head, "%s: %s\r\n", *name, http_header(exchange, *name));
    g_string_append(head, self->chunked ? "transfer-encoding: chunked\r\n" : "");
    g_string_append(head, self->wants_websocket ? "connection: Upgrade\r\nupgrade: websocket\r\n"
                                                : "connection: close\r\n");
    return g_string_append(head, "\r\n");
}

static bool is_passed_back(const struct proxy *self, const char *name)
{
    /* These give orders to an nginx before the API, such as to serve one of its own files. */
    if (g_str_has_prefix(name, "x-accel-"))
        return g_str_equal(name, "x-accel-buffering");
    if (!*name || g_str_equal(name, "content-length") || g_strv_contains(hop_headers, name))
        return false;
    return self->own_origin ||
           !(g_strv_contains(foreign_marks, name) || g_strv_contains(origin_headers, name) ||
             g_str_has_suffix(name, "-cache-control"));
}

static bool respond(struct proxy *self, const port_answer *answer, GError **err)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    char **given = (char **)answer->headers->pdata;
    g_autofree char *length = g_strdup_printf("%" G_GINT64_FORMAT, answer->length);
    bool switching = answer->status == HTTP_SWITCHING;

    if (switching && !self->wants_websocket)
        return fail(err, CODE_DATA_LOSS, "it switched protocols unasked");
    for (unsigned i = 0; i < answer->headers->len; i += 2)
        if (is_passed_back(self, given[i]))
            g_strv_builder_add_many(builder, given[i], given[i + 1], NULL);
    if (answer->length >= 0)
        g_strv_builder_add_many(builder, "content-length", length, NULL);
    if (switching)
        g_strv_builder_add_many(builder, "connection", "Upgrade", "upgrade", "websocket", NULL);
    if (!self->own_origin)
        g_strv_builder_addv(builder, (const char **)foreign_marks);
    g_auto(GStrv) headers = g_strv_builder_end(builder);

    http_respond(self->exchange, answer->status, (const char *const *)headers, answer->has_body);
    /* A visitor is not to be slowed for the sandbox's own 404. */
    self->exchange->refused = false;
    self->responded = true;
    return true;
}

static bool receive(const struct proxy *self, port_answer *answer, GError **err)
{
    g_autoptr(PbPortData) message = NULL;

    return stream_recv_pb(self->call, PB_TYPE(PortData), &message, err) &&
           (!message || port_answer_feed(answer, message->data.data, message->data.len, err)) &&
           ((message && !message->end) || port_answer_finish(answer, err));
}

static bool relay(struct proxy *self, GError **err)
{
    g_autoptr(fiber) sender = self->wants_websocket ? NULL : fiber_spawn(send_body, self);
    g_auto(port_answer) answer;

    port_answer_init(&answer, g_str_equal(http_header(self->exchange, ":method"), "HEAD"));
    while (!answer.ended) {
        if (!receive(self, &answer, err) ||
            (answer.status && !self->responded && !respond(self, &answer, err)))
            return false;
        if (answer.status == HTTP_SWITCHING && !sender)
            sender = fiber_spawn(send_body, self);
        if (answer.body->len &&
            !http_send(self->exchange, answer.body->data, answer.body->len, err))
            return false;
        g_byte_array_set_size(answer.body, 0);
    }
    http_end(self->exchange, NULL);
    return true;
}

/* Without this, every request would be recorded as cancelled. */
static void part(const struct proxy *self)
{
    g_auto(fiber_scope) limit = fiber_shield(PARTING_MS);
    PbPortData last = PB_INIT(PortData);
    GBytes *message = NULL;

    last.end = true;
    stream_send_pb(self->call, &last, NULL);
    stream_end(self->call, NULL);
    while (stream_recv(self->call, &message, NULL) && message)
        g_bytes_unref(message);
}

static bool connect_port(const struct proxy *self, const struct e2b_visit *visit,
                         const GString *head, GError **err)
{
    PbPortData first = PB_INIT(PortData);

    first.sandbox = (char *)visit->sandbox;
    first.port = visit->port;
    if (stream_send_pb(self->call, &first, NULL))
        send_data(self, head->str, head->len, NULL);
    g_autoptr(PbPortData) made = stream_expect(self->call, PB_TYPE(PortData), err);

    return made != NULL;
}

static void explain(const struct e2b_visit *visit, bool connected, const GError *error)
{
    enum code code = error_code(error);

    if (code == CODE_UNAUTHENTICATED || code == CODE_PERMISSION_DENIED ||
        code == CODE_RESOURCE_EXHAUSTED) {
        e2b_answer_error(visit->exchange, error);
        return;
    }
    if (e2b_is_gone(visit)) {
        e2b_answer_gone(visit);
        return;
    }
    g_autofree char *message = g_strdup_printf(
        "The sandbox is running but %s: %s",
        connected ? "its server did not answer" : "port is not open", error->message);

    e2b_refuse(visit->exchange, 502, message);
}

/* Without `Connection`, a proxy before us would go on sending others' requests down the tunnel. */
static bool asks_for_websocket(const http_exchange *exchange)
{
    g_autofree char *options = g_ascii_strdown(http_header(exchange, "connection") ?: "", -1);
    g_auto(GStrv) words = g_strsplit_set(options, ", \t", 0);

    return g_str_equal(http_header(exchange, ":method"), "GET") &&
           g_strv_contains((const char *const *)words, "upgrade") &&
           g_ascii_strcasecmp(http_header(exchange, "upgrade") ?: "", "websocket") == 0;
}

void e2b_proxy(const struct e2b_visit *visit, const char *host_mask, bool own_origin)
{
    http_exchange *exchange = visit->exchange;
    g_autoptr(stream) call = inner_open(visit->key_hash, METHOD_CONNECT_PORT);
    bool has_body = !exchange->in_ended || exchange->in.size > 0;
    struct proxy self = {
        exchange,
        call,
        own_origin,
        .wants_websocket = !has_body && asks_for_websocket(exchange),
        .chunked = has_body && !http_header(exchange, "content-length"),
    };
    g_autoptr(GString) head = head_of(&self, visit, host_mask);
    g_autoptr(GError) error = NULL;
    bool connected = connect_port(&self, visit, head, &error);

    if (connected && relay(&self, &error))
        part(&self);
    else if (!self.responded && !exchange->failure)
        explain(visit, connected, error);
}
