#include "common/link/dial.h"

#include "common/daemon/log.h"

/* Requests on the wire. Past it, envelopes wait and share a frame. */
#define WINDOW 4
#define RETRY_MS 250
/* For a peer that the scheduler will not have, whatever it says. */
#define SHUT_OUT_RETRY_MS 3000
/* Until the scheduler names its own. */
#define FIRST_HEARTBEAT_MS 1000

/* One request and its reply. Never cancelled, which crashes nng: closing the pipe ends it. */
struct exchange {
    struct dial *dial;
    uint64_t generation;
    nng_ctx context;
    nng_aio *send, *receive;
};

static void on_reply(void *arg);

static void post_reply(void *arg)
{
    loop_post(on_reply, arg);
}

static void send_request(struct dial *self, nng_msg *message)
{
    struct exchange *exchange = g_queue_pop_head(&self->spare);

    if (!exchange) {
        exchange = g_new0(struct exchange, 1);
        exchange->dial = self;
        nng_must(nng_ctx_open(&exchange->context, self->socket.nng));
        nng_must(nng_aio_alloc(&exchange->send, NULL, NULL));
        nng_must(nng_aio_alloc(&exchange->receive, post_reply, exchange));
    }
    exchange->generation = self->generation;
    self->outstanding++;
    nng_aio_wait(exchange->send); /* its reply has come, so at most a thread is finishing */
    nng_aio_set_msg(exchange->send, message);
    nng_ctx_send(exchange->context, exchange->send);
    nng_ctx_recv(exchange->context, exchange->receive);
}

static void send_frame(struct dial *self, PbLinkHello *hello)
{
    PbLinkFrame head = PB_INIT(LinkFrame);

    head.hello = hello;
    send_request(self, session_pack(&self->session, &head));
}

/* The scheduler can speak only in a reply, so one request is always out. */
static void flush(void *arg)
{
    struct dial *self = arg;

    while (!self->outstanding || (self->session.outbox.length && self->outstanding < WINDOW))
        send_frame(self, NULL);
}

void dial_drop(struct dial *self, const GError *objection)
{
    g_autoptr(GError) cause = NULL;

    if (!self->pipe.id)
        return;
    if (objection) {
        if (!self->objection || !g_str_equal(self->objection->message, objection->message))
            log_warning("no link to %s: %s", self->url, objection->message);
        self->not_before =
            now_ms() +
            (error_code(objection) == CODE_PERMISSION_DENIED ? SHUT_OUT_RETRY_MS : RETRY_MS);
    }
    g_clear_error(&self->objection);
    self->objection = objection ? g_error_copy(objection) : NULL;
    nng_pipe_close(self->pipe);
    self->pipe.id = 0;
    self->generation++;
    self->outstanding = 0;
    uv_timer_stop(&self->timer);
    handshake_clear(&self->handshake);
    self->ended(self);
    fail(&cause, CODE_UNAVAILABLE, "the link to the scheduler at %s broke; try again", self->url);
    session_end(&self->session, cause);
}

static void beat(uv_timer_t *timer)
{
    struct dial *self = timer->data;
    g_autoptr(GError) error = NULL;

    if (!session_beat(&self->session)) {
        fail(&error, CODE_UNAVAILABLE, "the scheduler has gone silent");
        dial_drop(self, error);
        return;
    }
    bool due = self->session.leads ||
               self->session.silent_beats % session_standby_beats(&self->session) == 0;

    if (due && self->session.id && self->session.last_sent == self->sent_by_last_beat &&
        self->outstanding < WINDOW)
        send_frame(self, NULL);
    self->sent_by_last_beat = self->session.last_sent;
}

static bool answer_hello(struct dial *self, const PbLinkFrame *frame, GError **err)
{
    if (!handshake_hear(&self->handshake, frame->hello, err))
        return false;
    g_autofree char *name = handshake_verify(&self->handshake, frame->hello, err);
    g_autoptr(PbLinkHello) proof = name ? handshake_hello(&self->handshake, err) : NULL;
    if (!proof)
        return false;
    uint32_t heartbeat_ms = MAX(frame->hello->heartbeat_ms, 1);
    self->session.id = frame->session;
    uv_timer_start(&self->timer, beat, heartbeat_ms, heartbeat_ms);
    send_frame(self, proof);
    return true;
}

static void deliver(struct dial *self, PbLinkFrame *frame)
{
    uint64_t generation = self->generation;
    enum peer_kind kind = peer_kind_of(self->me->name);

    if (frame->redial_ms != self->session.redial_ms) {
        self->session.redial_ms = frame->redial_ms;
        socket_pace(&self->socket, self->session.redial_ms);
    }
    if (frame->leader) {
        session_lead(&self->session);
        self->leads(self, frame->leader);
    }
    for (size_t i = 0; i < frame->n_envelopes && generation == self->generation; i++) {
        struct link_call call;

        if (session_open(&self->session, frame->envelopes[i], PEER_SCHEDULER, kind, &call))
            self->called(self, frame->envelopes[i]->id, &call);
    }
}

/* Takes the frame. False with no error is a break that is not worth a word. */
static bool receive(struct dial *self, PbLinkFrame *taken, GError **err)
{
    g_autoptr(PbLinkFrame) frame = taken;

    if (frame->refusal) {
        g_propagate_error(err, error_from_wire(frame->refusal->code, frame->refusal->message));
        return false;
    }
    if (!self->session.id)
        return answer_hello(self, frame, err);
    if (!session_receive(&self->session, g_steal_pointer(&frame)))
        return false;
    while ((frame = session_next(&self->session))) {
        deliver(self, frame);
        g_clear_pointer(&frame, pb_free);
    }
    /* Behind the fibers just started or woken, so that what they send shares the next poll. */
    loop_undefer(&self->session.flush);
    if (self->pipe.id)
        loop_defer(&self->session.flush);
    return true;
}

static void on_reply(void *arg)
{
    struct exchange *exchange = arg;
    struct dial *self = exchange->dial;
    nng_msg *message =
        nng_aio_result(exchange->receive) == 0 ? nng_aio_get_msg(exchange->receive) : NULL;
    bool ours = message && nng_msg_get_pipe(message).id == self->pipe.id;
    g_autoptr(GError) error = NULL;
    g_autoptr(PbLinkFrame) frame = message ? frame_take(message, self->session.id != 0) : NULL;

    g_queue_push_head(&self->spare, exchange);
    if (exchange->generation != self->generation)
        return;
    self->outstanding--;
    if (!frame || !ours || !receive(self, g_steal_pointer(&frame), &error))
        dial_drop(self, error);
}

static void say_hello(uv_timer_t *timer)
{
    struct dial *self = timer->data;
    PbLinkFrame frame = PB_INIT(LinkFrame);

    handshake_begin(&self->handshake, self->me);
    g_autoptr(PbLinkHello) hello = handshake_hello(&self->handshake, NULL);
    frame.hello = hello;
    send_request(self, frame_pack(&frame, NULL));
    uv_timer_start(&self->timer, beat, FIRST_HEARTBEAT_MS, FIRST_HEARTBEAT_MS);
}

static void on_pipe_added(struct link_socket *socket, nng_pipe pipe)
{
    struct dial *self = (struct dial *)socket;
    int64_t wait_ms = self->not_before - now_ms();

    dial_drop(self, NULL);
    self->pipe = pipe;
    uv_timer_start(&self->timer, say_hello, MAX(wait_ms, 0), 0);
}

static void on_pipe_removed(struct link_socket *socket, nng_pipe pipe)
{
    struct dial *self = (struct dial *)socket;

    if (pipe.id == self->pipe.id)
        dial_drop(self, NULL);
}

bool dial_start(struct dial *self, const char *url, const identity *me, GError **err)
{
    self->url = url;
    self->me = me;
    self->socket = (struct link_socket){ .added = on_pipe_added, .removed = on_pipe_removed };
    self->session.flush = (struct deferred){ .fn = flush, .arg = self };
    uv_timer_init(loop_get(), &self->timer);
    self->timer.data = self;
    return socket_dial(&self->socket, url, me, err);
}
