#include "common/rpc/served.h"

#include "common/base/screen.h"
#include "common/rpc/aside.h"
#include "common/rpc/connect.h"
#include "common/rpc/grpc.h"

struct translation {
    GBytes *(*fn)(const ProtobufCMessageDescriptor *type, GBytes *given, GError **err);
    const ProtobufCMessageDescriptor *type;
    GBytes *given;
    GBytes *made;
};

static bool translate_now(void *arg, GError **err)
{
    struct translation *self = arg;

    return (self->made = self->fn(self->type, self->given, err));
}

/* It waits only for large JSON. */
static GBytes *translate(const struct served *self, struct translation job, GError **err)
{
    if (!self->dialect->json)
        return g_bytes_ref(job.given);
    return run_aside(g_bytes_get_size(job.given), translate_now, &job, err) ? job.made : NULL;
}

/* Delivers the request that was sent, if one has been, and then any end. Takes error. */
static void deliver(struct served *self, GError *error)
{
    const struct method *method = self->call.method;
    const http_exchange *http = self->framing.http;
    stream *s = &self->framing.stream;
    g_autoptr(GBytes) sent = g_steal_pointer(&self->sent);
    const struct translation job = { connect_from_json, method->request, sent };
    g_autoptr(GBytes) request = sent ? translate(self, job, &error) : NULL;

    /* The call was closed meanwhile. */
    if (!self->hungry) {
        g_clear_error(&error);
        return;
    }
    if (request && (!method->public || pb_screen(method->request, request, &error))) {
        self->hungry = false;
        stream_deliver(s, g_steal_pointer(&request));
    }
    if (error || (http->in_ended && http->in.size == 0))
        stream_deliver_end(s, error);
}

static void deliver_later(void *arg)
{
    struct served *self = arg;

    deliver(self, NULL);
    self->translator = NULL;
    waitq_wake(&self->translated);
}

/* Nothing is taken from the body, and so no more of it is let in, until the handler asks. */
static void advance(void *arg)
{
    struct served *self = arg;
    const http_exchange *http = self->framing.http;
    bool bare = self->dialect->protocol == PROTOCOL_CONNECT_UNARY;
    stream *s = &self->framing.stream;
    GError *error = NULL;

    stream_wake(s);
    if (http->failure) {
        stream_break(s, http->failure);
        return;
    }
    if (!self->hungry || s->peer_ended || self->translator)
        return;
    (bare ? framing_take_bare : framing_take)(&self->framing, &self->sent, &error);
    if (self->sent && self->dialect->json && g_bytes_get_size(self->sent) >= ASIDE_BYTES_MIN)
        self->translator = fiber_go(deliver_later, self);
    else
        deliver(self, error);
}

static void want_request(stream *s)
{
    struct served *self = (struct served *)s;

    self->hungry = true;
    advance(self);
    if (!s->failure)
        http_want_body(self->framing.http);
}

static GStrvBuilder *new_headers(const struct served *self, const char *content_type)
{
    GStrvBuilder *headers = g_strv_builder_new();

    g_strv_builder_add_many(headers, "content-type", content_type, HEADER_REQUEST_ID,
                            self->request_id, NULL);
    if (self->call.retry_soon)
        g_strv_builder_add_many(headers, "retry-after", "1", NULL);
    if (self->dialect->protocol == PROTOCOL_GRPC)
        g_strv_builder_add_many(headers, "grpc-accept-encoding", "identity", NULL);
    return headers;
}

static void send_headers(struct served *self, int status, GStrvBuilder *headers, bool has_body)
{
    g_auto(GStrv) list = g_strv_builder_end(headers);

    http_respond(self->framing.http, status, (const char *const *)list, has_body);
}

static void begin_body(struct served *self)
{
    if (self->framing.http->responded)
        return;
    g_autoptr(GStrvBuilder) headers = new_headers(self, self->dialect->content_type);
    send_headers(self, 200, headers, true);
}

static void end_with_body(struct served *self, GBytes *body)
{
    http_write(self->framing.http, g_bytes_get_data(body, NULL), g_bytes_get_size(body));
    http_end(self->framing.http, NULL);
}

static bool write_reply(stream *s, GBytes *message, GError **err)
{
    struct served *self = (struct served *)s;
    const struct translation job = { connect_to_json, self->call.method->response, message };
    g_autoptr(GBytes) reply = translate(self, job, err);

    if (!reply)
        return false;
    if (self->dialect->protocol != PROTOCOL_CONNECT_UNARY) {
        begin_body(self);
        framing_write(&self->framing, 0, reply);
        return true;
    }
    if (self->reply)
        return fail(err, CODE_INTERNAL, "a unary call was answered twice");
    self->reply = g_steal_pointer(&reply);
    return true;
}

void served_refuse(struct served *self, int http_status, const GError *error, const char *name,
                   const char *value)
{
    g_autoptr(GStrvBuilder) headers = new_headers(self, "application/json");
    g_autoptr(GBytes) body = connect_error_body(error);

    self->finished = true;
    g_strv_builder_add_many(headers, name, value, NULL);
    send_headers(self, http_status, headers, true);
    end_with_body(self, body);
}

static void finish_unary(struct served *self, const GError *status)
{
    g_autoptr(GError) silence = NULL;

    if (!status && self->reply) {
        begin_body(self);
        end_with_body(self, self->reply);
        return;
    }
    fail(&silence, CODE_INTERNAL, "a unary call was not answered");
    served_refuse(self, connect_http_status(status ?: silence), status ?: silence,
                  error_code(status) == CODE_UNAUTHENTICATED ? "www-authenticate" : NULL, "Bearer");
}

static void finish_stream(struct served *self, const GError *status)
{
    g_autoptr(GBytes) last = connect_end_of_stream(status);

    begin_body(self);
    framing_write(&self->framing, ENVELOPE_END_OF_STREAM, last);
    http_end(self->framing.http, NULL);
}

static void finish_grpc(struct served *self, const GError *status)
{
    bool trailers_only = !self->framing.http->responded;
    g_autoptr(GStrvBuilder) headers =
        trailers_only ? new_headers(self, self->dialect->content_type) : g_strv_builder_new();

    grpc_status_add(headers, status);
    if (trailers_only) {
        send_headers(self, 200, headers, false);
        return;
    }
    g_auto(GStrv) trailers = g_strv_builder_end(headers);
    http_end(self->framing.http, (const char *const *)trailers);
}

void served_finish(struct served *self, const GError *status)
{
    static void (*const finish[])(struct served *, const GError *) = {
        [PROTOCOL_CONNECT_UNARY] = finish_unary,
        [PROTOCOL_CONNECT_STREAM] = finish_stream,
        [PROTOCOL_GRPC] = finish_grpc,
    };

    if (self->finished)
        return;
    self->finished = true;
    finish[self->dialect->protocol](self, status);
}

static void end_replies(stream *s, const GError *status)
{
    served_finish((struct served *)s, status);
}

static void close_call(stream *s)
{
    struct served *self = (struct served *)s;
    g_auto(fiber_scope) unlimited = fiber_shield(NO_DEADLINE);

    framing_clear(&self->framing);
    self->hungry = false;
    if (self->translator)
        fiber_cancel(self->translator);
    while (self->translator)
        waitq_wait(&self->translated, NULL);
    g_clear_pointer(&self->reply, g_bytes_unref);
}

static const struct stream_ops ops = {
    .writable = framing_writable,
    .write = write_reply,
    .wanted = want_request,
    .end = end_replies,
    .close = close_call,
};

void served_init(struct served *self, http_exchange *http, const struct dialect *dialect,
                 const struct method *method)
{
    *self = (struct served){
        .framing = { { &ops, .is_callee = true, .handler = fiber_current() }, http },
        .call = { method, &self->framing.stream, http->peer },
        .dialect = dialect,
        .request_id = fiber_request_id(),
    };
    http->changed = advance;
    http->arg = self;
}
