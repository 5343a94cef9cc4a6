#include "common/link/session.h"

#include "common/base/marks.h"

/* Counted in our own beats, so that time in which we did not run is not held against the peer. */
#define SILENT_BEATS_MAX 4
/* With a standby, or in a handshake, which thousands of peers may be making at once. */
#define MISSED_WAITING_MAX 3
#define STANDBY_BEATS_MIN 5
#define EARLY_FRAMES_MAX 16

struct pending {
    uint64_t id;
    int64_t deadline;
    const struct method *method;
    link_done_fn done;
    void *arg;
};

PbStatus status_of(const GError *error)
{
    PbStatus status = PB_INIT(Status);

    status.code = error_code(error);
    status.message = error->message;
    return status;
}

static struct pending *take_pending(struct session *self, uint64_t id)
{
    void *found = NULL;

    if (self->pending)
        g_hash_table_steal_extended(self->pending, &id, NULL, &found);
    return found;
}

static int by_id(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

/* A callback may make or end other calls, so this works from a list of ids. */
static void fail_calls(struct session *self, int64_t due, const GError *cause)
{
    if (!self->pending || !g_hash_table_size(self->pending))
        return;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GHashTableIter each;

    g_hash_table_iter_init(&each, self->pending);
    for (struct pending *call; g_hash_table_iter_next(&each, NULL, (void **)&call);)
        if (call->deadline <= due)
            g_array_append_val(ids, call->id);
    g_array_sort(ids, by_id);
    for (unsigned i = 0; i < ids->len; i++) {
        g_autofree struct pending *call = take_pending(self, g_array_index(ids, uint64_t, i));
        g_autoptr(GError) late = NULL;

        if (call && !cause)
            fail(&late, CODE_DEADLINE_EXCEEDED, "%s was not answered in time", call->method->path);
        if (call)
            call->done(call->arg, NULL, cause ? cause : late);
    }
}

void session_end(struct session *self, const GError *cause)
{
    fail_calls(self, INT64_MAX, cause);
    loop_undefer(&self->flush);
    g_clear_pointer(&self->pending, g_hash_table_unref);
    g_queue_clear_full(&self->outbox, (GDestroyNotify)g_byte_array_unref);
    g_queue_clear_full(&self->inbox, pb_free);
    *self = (struct session){ .flush = self->flush };
}

/* Packed frames laid end to end read as one frame with all their envelopes. */
static void post(struct session *self, PbLinkEnvelope *envelope, GBytes *body)
{
    PbLinkFrame frame = PB_INIT(LinkFrame);
    GByteArray *batch = g_queue_peek_tail(&self->outbox);

    if (body)
        envelope->body.data = (uint8_t *)g_bytes_get_data(body, &envelope->body.len);
    frame.n_envelopes = 1;
    frame.envelopes = &envelope;
    if (!batch || batch->len >= FRAME_FULL)
        g_queue_push_tail(&self->outbox, batch = g_byte_array_new());
    size_t used = batch->len;
    g_byte_array_set_size(batch, used + protobuf_c_message_get_packed_size(&frame.base));
    protobuf_c_message_pack(&frame.base, batch->data + used);
    loop_defer(&self->flush);
}

/* nng would close the pipe, and fail every other call on it. */
static bool check_size(GBytes *body, GError **err)
{
    return g_bytes_get_size(body) <= MESSAGE_MAX ||
           fail(err, CODE_RESOURCE_EXHAUSTED, "a message of %zu bytes is over the limit of %zu",
                g_bytes_get_size(body), MESSAGE_MAX);
}

uint64_t session_call(struct session *self, const struct link_call *call, link_done_fn done,
                      void *arg, GError **err)
{
    PbLinkEnvelope envelope = PB_INIT(LinkEnvelope);

    if (!check_size(call->body, err))
        return 0;
    envelope.id = ++self->last_call;
    envelope.method = (char *)call->method->path;
    envelope.caller = (PbCaller *)call->caller;
    envelope.request_id = (char *)call->request_id;
    if (call->deadline != INT64_MAX) {
        int64_t left = call->deadline - now_ms();

        envelope.timeout_ms = CLAMP(left, 1, UINT32_MAX);
    }
    post(self, &envelope, call->body);

    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){ envelope.id, call->deadline, call->method, done, arg };
    if (!self->pending)
        self->pending = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_hash_table_add(self->pending, pending);
    return envelope.id;
}

void session_abandon(struct session *self, uint64_t call_id)
{
    g_autofree struct pending *call = take_pending(self, call_id);
    PbLinkEnvelope envelope = PB_INIT(LinkEnvelope);

    envelope.id = call_id;
    envelope.cancel = true;
    if (call)
        post(self, &envelope, NULL);
}

void session_answer(struct session *self, uint64_t call_id, GBytes *reply, const GError *error)
{
    PbLinkEnvelope envelope = PB_INIT(LinkEnvelope);
    g_autoptr(GError) too_large = NULL;
    PbStatus status;

    if (!error && !check_size(reply, &too_large))
        error = too_large;
    envelope.id = call_id;
    if (error) {
        status = status_of(error);
        envelope.status = &status;
    }
    post(self, &envelope, error ? NULL : reply);
}

nng_msg *session_pack(struct session *self, PbLinkFrame *head)
{
    g_autoptr(GByteArray) batch = g_queue_pop_head(&self->outbox);

    head->session = self->id;
    head->sequence = ++self->last_sent;
    return frame_pack(head, batch);
}

static int by_sequence(const void *a, const void *b, void *unused)
{
    return by_id(&((const PbLinkFrame *)a)->sequence, &((const PbLinkFrame *)b)->sequence);
}

bool session_receive(struct session *self, PbLinkFrame *frame)
{
    self->silent_beats = 0;
    self->heard_at = now_ms();
    g_queue_insert_sorted(&self->inbox, frame, by_sequence, NULL);
    return frame->sequence > self->last_received && self->inbox.length <= EARLY_FRAMES_MAX;
}

PbLinkFrame *session_next(struct session *self)
{
    const PbLinkFrame *first = g_queue_peek_head(&self->inbox);

    if (!first || first->sequence != self->last_received + 1)
        return NULL;
    self->last_received++;
    return g_queue_pop_head(&self->inbox);
}

static void settle(struct session *self, const PbLinkEnvelope *answer, GBytes *body)
{
    g_autofree struct pending *call = take_pending(self, answer->id);
    g_autoptr(GError) error =
        answer->status ? error_from_wire(answer->status->code, answer->status->message) : NULL;

    if (call)
        call->done(call->arg, error ? NULL : body, error);
}

bool session_open(struct session *self, PbLinkEnvelope *envelope, enum peer_kind from,
                  enum peer_kind to, struct link_call *call)
{
    g_autoptr(GBytes) body =
        g_bytes_new_take(g_steal_pointer(&envelope->body.data), envelope->body.len);
    g_autoptr(GError) error = NULL;

    if (!*envelope->method) {
        settle(self, envelope, body);
        return false;
    }
    const struct method *method = method_find(envelope->method);
    if (!method)
        fail(&error, CODE_UNIMPLEMENTED,
             NO_SUCH_METHOD "%.200s; run the same release of Paddock everywhere", envelope->method);
    else if (!peer_may_call(from, to, method))
        fail(&error, CODE_PERMISSION_DENIED, "this kind of program may not call %s here",
             method->path);
    if (error) {
        session_answer(self, envelope->id, NULL, error);
        return false;
    }
    *call = (struct link_call){
        .method = method,
        .caller = envelope->caller,
        .request_id = envelope->request_id,
        .deadline = envelope->timeout_ms ? now_ms() + envelope->timeout_ms : INT64_MAX,
        .body = g_steal_pointer(&body),
    };
    return true;
}

void session_lead(struct session *self)
{
    self->leads = true;
    self->silent_beats = 0;
}

unsigned session_standby_beats(const struct session *self)
{
    return MAX(STANDBY_BEATS_MIN, self->redial_ms / 1000);
}

bool session_beat(struct session *self)
{
    if (++self->silent_beats >
        (self->leads ? SILENT_BEATS_MAX : MISSED_WAITING_MAX * session_standby_beats(self)))
        return false;
    fail_calls(self, now_ms(), NULL);
    return true;
}
