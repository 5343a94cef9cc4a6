#include "common/loop/stream.h"

static bool is_over(const stream *s)
{
    return s->failure || (s->peer_ended && !s->is_callee);
}

bool stream_recv(stream *s, GBytes **message, GError **err)
{
    /* A peer that always has more to say must not outrun the deadline. */
    if (!fiber_check(err))
        return false;
    if (!s->inbox.head && s->ops->wanted)
        s->ops->wanted(s);
    while (!s->inbox.head && !s->peer_ended && !s->failure) {
        s->awaited = true;
        bool woken = waitq_wait(&s->changed, err);
        s->awaited = false;
        if (!woken)
            return false;
    }
    *message = g_queue_pop_head(&s->inbox);
    if (!*message && s->failure)
        return fail_with(err, s->failure);
    if (*message && s->ops->consumed)
        s->ops->consumed(s, *message);
    return true;
}

/* A caller whose message was not sent would otherwise wait for an answer to it. */
static bool refuse(stream *s, const GError *cause, GError **err)
{
    if (!s->is_callee)
        stream_break(s, cause);
    return fail_with(err, cause);
}

bool stream_send(stream *s, GBytes *message, GError **err)
{
    g_autoptr(GError) error = NULL;

    g_assert(!s->ended);
    if (g_bytes_get_size(message) > MESSAGE_MAX) {
        fail(&error, CODE_RESOURCE_EXHAUSTED, "the message is over %zu MiB; send it in parts",
             MESSAGE_MAX >> 20);
        return refuse(s, error, err);
    }
    while (!is_over(s) && !s->ops->writable(s))
        if (!waitq_wait(&s->changed, err))
            return false;
    if (s->failure)
        return fail_with(err, s->failure);
    if (is_over(s))
        return fail(err, CODE_CANCELED, "the call is already over");
    return s->ops->write(s, message, &error) || refuse(s, error, err);
}

bool stream_recv_pb(stream *s, const ProtobufCMessageDescriptor *type, void *message, GError **err)
{
    g_autoptr(GBytes) bytes = NULL;
    void **out = message;

    if (!stream_recv(s, &bytes, err))
        return false;
    *out = bytes ? pb_unpack(type, bytes, err) : NULL;
    return *out || !bytes;
}

bool stream_send_pb(stream *s, const void *message, GError **err)
{
    g_autoptr(GBytes) bytes = pb_pack(message);

    return stream_send(s, bytes, err);
}

void *stream_expect(stream *s, const ProtobufCMessageDescriptor *type, GError **err)
{
    void *message = NULL;

    if (stream_recv_pb(s, type, &message, err) && !message)
        fail(err, s->is_callee ? CODE_INVALID_ARGUMENT : CODE_INTERNAL,
             "the stream ended without a %s", type->name);
    return message;
}

void *stream_unary(stream *s, const void *request, const ProtobufCMessageDescriptor *type,
                   GError **err)
{
    g_autoptr(GBytes) extra = NULL;

    if (!stream_send_pb(s, request, err))
        return NULL;
    stream_end(s, NULL);
    void *reply = stream_expect(s, type, err);
    if (reply && !stream_recv(s, &extra, err))
        g_clear_pointer(&reply, pb_free);
    return reply;
}

bool stream_is_awaited(const stream *s)
{
    return s->awaited;
}

void stream_end(stream *s, const GError *status)
{
    if (s->ended)
        return;
    s->ended = true;
    if (!is_over(s))
        s->ops->end(s, status);
}

void stream_close(stream *s)
{
    if (!s)
        return;
    GQueue inbox = s->inbox;
    GError *failure = s->failure;

    g_queue_init(&s->inbox);
    s->handler = NULL;
    s->ops->close(s);
    g_queue_clear_full(&inbox, (GDestroyNotify)g_bytes_unref);
    g_clear_error(&failure);
}

void stream_carry(stream *from, stream *to, stream_send_fn send, void *arg)
{
    g_autoptr(GError) error = NULL;

    for (bool more = true; more;) {
        g_autoptr(GBytes) message = NULL;

        if (!stream_recv(from, &message, &error))
            break;
        if (!message) {
            stream_end(to, NULL);
            return;
        }
        more = send ? send(message, arg, &error) : stream_send(to, message, NULL);
    }
    /* Input that was cut short must not pass for input that ended. */
    if (error)
        stream_break(to, error);
}

static void pump_requests(void *arg)
{
    stream **ends = arg;

    stream_carry(ends[0], ends[1], NULL, NULL);
}

bool stream_relay(stream *served, stream *onward, stream_check_fn check, void *arg, GError **err)
{
    for (;;) {
        g_autoptr(GBytes) reply = NULL;

        if (!stream_recv(onward, &reply, err))
            return false;
        if (!reply)
            return true;
        if ((check && !check(reply, arg, err)) || !stream_send(served, reply, err))
            return false;
    }
}

bool stream_pump(stream *served, stream *onward, stream_check_fn check, void *arg, GError **err)
{
    stream *ends[] = { served, onward };
    g_autoptr(fiber) requests = fiber_spawn(pump_requests, ends);

    return stream_relay(served, onward, check, arg, err);
}

void stream_deliver(stream *s, GBytes *message)
{
    g_queue_push_tail(&s->inbox, message);
    stream_wake(s);
}

void stream_deliver_end(stream *s, GError *status)
{
    if (s->failure || s->peer_ended)
        g_clear_error(&status);
    else
        s->failure = status;
    s->peer_ended = true;
    stream_wake(s);
}

void stream_break(stream *s, const GError *cause)
{
    if (s->handler)
        fiber_cancel(s->handler);
    if (is_over(s))
        return;
    s->failure = g_error_copy(cause);
    stream_wake(s);
}

void stream_wake(stream *s)
{
    waitq_wake(&s->changed);
}
