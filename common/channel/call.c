/* One call on a channel: a stream whose messages go as frames, within a window of credit. */
#include <string.h>

#include "common/base/marks.h"
#include "common/channel/private.h"

/* A message may start while its call has any credit left. Even an empty one costs some. */
#define WINDOW ((int64_t)256 << 10)
#define MESSAGE_COST 128

struct call {
    stream stream;
    channel *channel;
    const struct method *method;
    uint32_t id;
    int64_t credit;      /* what we may send */
    int64_t peer_credit; /* what the peer may send */
    uint32_t owed;       /* read, and not yet granted back */
    GByteArray *partial;
};

static void send_frame(struct call *call, enum frame_type type, const void *payload, size_t size)
{
    channel *self = call->channel;

    /* After a new greeting, the id means nothing to the peer, or something else. */
    if (g_hash_table_lookup(self->calls, GUINT_TO_POINTER(call->id)) != call)
        return;
    frame_write(self->out, &(struct frame){ type, call->id, payload, size });
    waitq_wake(&self->changed);
}

static bool call_writable(stream *s)
{
    struct call *call = (struct call *)s;

    return call->credit > 0 && call->channel->out->len < BACKLOG_MAX;
}

static bool call_write(stream *s, GBytes *message, GError **err)
{
    struct call *call = (struct call *)s;
    size_t size;
    const uint8_t *data = g_bytes_get_data(message, &size);

    call->credit -= (int64_t)size + MESSAGE_COST;
    for (; size > FRAME_PAYLOAD_MAX; data += FRAME_PAYLOAD_MAX, size -= FRAME_PAYLOAD_MAX)
        send_frame(call, FRAME_PART, data, FRAME_PAYLOAD_MAX);
    send_frame(call, FRAME_MESSAGE, data, size);
    return true;
}

static void call_consumed(stream *s, GBytes *message)
{
    struct call *call = (struct call *)s;

    call->owed += g_bytes_get_size(message) + MESSAGE_COST;
    if (call->owed < WINDOW / 2)
        return;
    send_frame(call, FRAME_CREDIT, &(uint32_t){ GUINT32_TO_LE(call->owed) }, sizeof(uint32_t));
    call->peer_credit += call->owed;
    call->owed = 0;
}

static void call_end(stream *s, const GError *error)
{
    PbStatus status = PB_INIT(Status);

    if (error) {
        status.code = error_code(error);
        status.message = error->message;
    }
    g_autoptr(GBytes) packed = pb_pack(&status);
    send_frame((struct call *)s, FRAME_END, g_bytes_get_data(packed, NULL),
               g_bytes_get_size(packed));
}

static void call_close(stream *s)
{
    struct call *call = (struct call *)s;
    channel *self = call->channel;

    if (!(s->is_callee ? s->ended : s->peer_ended))
        send_frame(call, FRAME_RESET, NULL, 0);
    if (g_hash_table_lookup(self->calls, GUINT_TO_POINTER(call->id)) == call)
        g_hash_table_remove(self->calls, GUINT_TO_POINTER(call->id));
    g_clear_pointer(&call->partial, g_byte_array_unref);
    g_free(call);
    channel_unref(self);
}

static const struct stream_ops call_ops = {
    .writable = call_writable,
    .write = call_write,
    .consumed = call_consumed,
    .end = call_end,
    .close = call_close,
};

static struct call *call_new(channel *self, uint32_t id, const struct method *method)
{
    struct call *call = g_new(struct call, 1);

    *call = (struct call){
        .stream.ops = &call_ops,
        .channel = g_rc_box_acquire(self),
        .method = method,
        .id = id,
        .credit = WINDOW,
        .peer_credit = WINDOW,
    };
    g_hash_table_insert(self->calls, GUINT_TO_POINTER(id), call);
    return call;
}

static void serve_call(void *arg)
{
    struct call *call = arg;
    g_autoptr(GError) error = NULL;

    if (call->method)
        call->channel->serve(call->method, &call->stream, &error);
    else
        fail(&error, CODE_UNIMPLEMENTED, "the sandbox was started by " OLD_GUEST);
    stream_end(&call->stream, error);
    stream_close(&call->stream);
}

static bool accept_call(channel *self, const struct frame *frame)
{
    g_autofree char *path = g_strndup((const char *)frame->payload, frame->size);

    if (!self->serve || frame->call % 2 == self->next_id % 2 ||
        g_hash_table_size(self->calls) >= 2 * self->calls_max)
        return false;
    struct call *call = call_new(self, frame->call, method_find(path));
    call->stream.is_callee = true;
    call->stream.handler = fiber_go(serve_call, call);
    return true;
}

static bool receive_message(struct call *call, const struct frame *frame)
{
    size_t most = call->channel->is_node ? GUEST_MESSAGE_MAX : MESSAGE_MAX;

    if (call->stream.peer_ended || call->peer_credit <= 0)
        return false;
    if (!call->partial)
        call->partial = g_byte_array_sized_new(frame->size);
    if (frame->size)
        g_byte_array_append(call->partial, frame->payload, frame->size);
    if (call->partial->len > most)
        return false;
    if (frame->type == FRAME_MESSAGE) {
        call->peer_credit -= call->partial->len + MESSAGE_COST;
        stream_deliver(&call->stream, g_byte_array_free_to_bytes(g_steal_pointer(&call->partial)));
    }
    return true;
}

static bool speaks_as_cluster(const char *message)
{
    static const char *const marks[] = { CLUSTER_MARKS };

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (g_str_has_prefix(message, marks[i]))
            return true;
    return false;
}

static bool receive_end(struct call *call, const struct frame *frame)
{
    g_autoptr(GBytes) packed = g_bytes_new_static(frame->payload, frame->size);
    g_autoptr(PbStatus) status = pb_unpack(PB_TYPE(Status), packed, NULL);

    if (!status)
        return false;
    GError *error = status->code ? error_from_wire(status->code, status->message) : NULL;
    if (error && call->channel->is_node && speaks_as_cluster(error->message))
        g_prefix_error(&error, "the guest says: ");
    stream_deliver_end(&call->stream, error);
    return true;
}

static bool receive_credit(struct call *call, const struct frame *frame)
{
    uint32_t credit;

    if (frame->size != sizeof credit)
        return false;
    memcpy(&credit, frame->payload, sizeof credit);
    call->credit += GUINT32_FROM_LE(credit);
    stream_wake(&call->stream);
    return call->credit <= WINDOW;
}

static void receive_reset(struct call *call)
{
    g_autoptr(GError) cause = NULL;

    fail(&cause, CODE_CANCELED, "the call was reset");
    stream_break(&call->stream, cause);
}

bool calls_receive(channel *self, const struct frame *frame)
{
    struct call *call = g_hash_table_lookup(self->calls, GUINT_TO_POINTER(frame->call));

    /* Frames for a call that we have closed may still be on their way. */
    if (!call)
        return frame->type != FRAME_OPEN || accept_call(self, frame);
    switch (frame->type) {
    case FRAME_PART:
    case FRAME_MESSAGE:
        return receive_message(call, frame);
    case FRAME_END:
        return receive_end(call, frame);
    case FRAME_CREDIT:
        return receive_credit(call, frame);
    case FRAME_RESET:
        receive_reset(call);
        return true;
    default:
        return false;
    }
}

stream *channel_open(channel *self, enum method_id method, GError **err)
{
    if (self->lost) {
        fail_with(err, self->lost);
        return NULL;
    }
    /* Calls that were reset count while their frames wait for a guest that does not read. */
    if (g_hash_table_size(self->calls) >= self->calls_max || self->out->len > 2 * MESSAGE_MAX) {
        fail(err, CODE_RESOURCE_EXHAUSTED,
             "the sandbox already has %u calls open; wait for one to end", self->calls_max);
        return NULL;
    }
    while (g_hash_table_contains(self->calls, GUINT_TO_POINTER(self->next_id)))
        self->next_id += 2;
    struct call *call = call_new(self, self->next_id, &methods[method]);
    self->next_id += 2;
    send_frame(call, FRAME_OPEN, call->method->path, strlen(call->method->path));
    return &call->stream;
}

void *channel_call(channel *self, enum method_id method, const void *request, GError **err)
{
    g_autoptr(stream) call = channel_open(self, method, err);

    return call ? stream_unary(call, request, methods[method].response, err) : NULL;
}
