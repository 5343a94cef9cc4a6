#include "api/server/inner.h"

#include "api/server/dispatch.h"
#include "common/base/screen.h"

#define UNREAD_MAX ((size_t)256 << 10)

struct end {
    stream stream;
    struct inner *call;
    struct end *peer; /* NULL once that is closed */
    size_t unread;
};

struct inner {
    struct end caller, callee;
    const struct method *method;
    char *key_hash;
    int64_t deadline;
    char request_id[REQUEST_ID_MAX + 1];
};

static struct {
    unsigned count;
    struct waitq ended;
} serving;

static bool is_writable(stream *s)
{
    const struct end *peer = ((struct end *)s)->peer;

    return !peer || peer->unread < UNREAD_MAX;
}

/* Empty messages count too. */
static size_t weight_of(GBytes *message)
{
    return g_bytes_get_size(message) + 64;
}

static bool write_message(stream *s, GBytes *message, GError **err)
{
    struct end *self = (struct end *)s;

    if (!s->is_callee && !pb_screen(self->call->method->request, message, err))
        return false;
    if (self->peer) {
        self->peer->unread += weight_of(message);
        stream_deliver(&self->peer->stream, g_bytes_ref(message));
    }
    return true;
}

static void make_room(stream *s, GBytes *message)
{
    struct end *self = (struct end *)s;

    self->unread -= weight_of(message);
    if (self->peer)
        stream_wake(&self->peer->stream);
}

static void end_messages(stream *s, const GError *status)
{
    struct end *peer = ((struct end *)s)->peer;

    if (peer)
        stream_deliver_end(&peer->stream, status ? g_error_copy(status) : NULL);
}

static void clear_call(void *arg)
{
    g_free(((struct inner *)arg)->key_hash);
}

static void close_end(stream *s)
{
    struct end *self = (struct end *)s;
    g_autoptr(GError) reset = NULL;

    if (self->peer) {
        self->peer->peer = NULL;
        if (!s->is_callee && !s->peer_ended) {
            fail(&reset, CODE_CANCELED, "the caller went away");
            stream_break(&self->peer->stream, reset);
        }
    }
    g_rc_box_release_full(self->call, clear_call);
}

static const struct stream_ops ops = {
    .writable = is_writable,
    .write = write_message,
    .consumed = make_room,
    .end = end_messages,
    .close = close_end,
};

static void serve(void *arg)
{
    struct inner *self = arg;
    struct rpc_call call = { self->method, &self->callee.stream };
    g_auto(fiber_scope) limit = fiber_limit(
        self->deadline == NO_DEADLINE ? NO_DEADLINE : MAX(self->deadline - now_ms(), 0));
    g_autoptr(GError) status = NULL;

    fiber_set_request_id(self->request_id);
    dispatch_as(self->key_hash, &call, &status);
    stream_end(call.stream, status);
    stream_close(call.stream);
    serving.count--;
    waitq_wake(&serving.ended);
}

stream *inner_open(const char *key_hash, enum method_id method)
{
    struct inner *self = g_rc_box_new(struct inner);

    *self = (struct inner){
        .caller = { { &ops }, self, &self->callee },
        .callee = { { &ops, .is_callee = true }, self, &self->caller },
        .method = &methods[method],
        .key_hash = g_strdup(key_hash),
        .deadline = fiber_deadline(),
    };
    g_strlcpy(self->request_id, fiber_request_id(), sizeof self->request_id);
    serving.count++;
    self->callee.stream.handler = fiber_go(serve, g_rc_box_acquire(self));
    return &self->caller.stream;
}

void *inner_call(const char *key_hash, enum method_id method, const void *request, GError **err)
{
    g_autoptr(stream) call = inner_open(key_hash, method);

    return stream_unary(call, request, methods[method].response, err);
}

static stream *open_call(void *key_hash, enum method_id method, GError **err)
{
    return inner_open(key_hash, method);
}

struct peer inner_peer(const char *key_hash)
{
    return (struct peer){ open_call, (void *)key_hash };
}

void inner_drain(void)
{
    while (serving.count > 0 && waitq_wait(&serving.ended, NULL))
        ;
}
