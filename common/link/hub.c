#include "common/link/hub.h"

#include "common/daemon/log.h"
#include "common/pki/certificate.h"

/* How many requests nng can hand over in one turn of the loop. */
#define RECEIVERS 128
/* A new leader takes on its nodes in waves, so that callers do not queue behind all of them. */
#define WAVE_NODES 50
#define WAVE_MS 10
/* Each takes over a millisecond. Thousands at once would hold up heartbeats, and our lease. */
#define HANDSHAKES_A_TURN 4
/* However large the fleet, it dials a scheduler that is down some 700 times a second at most. */
#define REDIAL_MS_A_PEER 3

struct hub {
    struct link_socket socket;
    struct hub_config config;
    GHashTable *peers; /* by id, which is nng's for the pipe */
    PbLinkLeader leader;
    GQueue spare;   /* of slots */
    GQueue greeted; /* of peers whose hellos wait their turn */
    uv_timer_t timer, waves, handshakes;
};

/* Receives one request, holds it, and sends its reply. */
struct slot {
    struct hub *hub;
    nng_ctx context;
    nng_aio *aio;
    bool replying;
};

enum peer_state {
    CONNECTED,
    GREETED,
    CHALLENGED,
    PROVED,
    JOINED,
    REFUSED,
    DROPPED, /* freed when nng says that the pipe is gone, so no callback sees it vanish */
};

struct peer {
    struct hub_peer public;
    struct hub *hub;
    enum peer_state state;
    struct handshake handshake;
    struct session session;
    PbLinkFrame *hello; /* while GREETED */
    GList in_line;
    GQueue parked; /* of slots */
    bool told;     /* that we lead */
};

struct hub_peer hub_peer_copy(const struct hub_peer *peer)
{
    return (struct hub_peer){ peer->id, peer->kind, g_strdup(peer->name),
                              g_strdup(peer->certificate), g_strdup(peer->fingerprint) };
}

void hub_peer_clear(struct hub_peer *copy)
{
    g_free(copy->name);
    g_free(copy->certificate);
    g_free(copy->fingerprint);
}

static void on_slot(void *arg);

static void post_slot(void *arg)
{
    loop_post(on_slot, arg);
}

static void await_request(struct hub *self)
{
    struct slot *slot = g_queue_pop_head(&self->spare);

    if (!slot) {
        slot = g_new0(struct slot, 1);
        slot->hub = self;
        nng_must(nng_ctx_open(&slot->context, self->socket.nng));
        nng_must(nng_aio_alloc(&slot->aio, post_slot, slot));
    }
    slot->replying = false;
    nng_ctx_recv(slot->context, slot->aio);
}

static void reply(struct slot *slot, nng_msg *message)
{
    slot->replying = true;
    nng_aio_set_msg(slot->aio, message);
    nng_ctx_send(slot->context, slot->aio);
}

static void flush(void *arg)
{
    struct peer *peer = arg;

    while (peer->parked.length) {
        PbLinkFrame head = PB_INIT(LinkFrame);

        if (peer->state == JOINED && !peer->told)
            head.leader = &peer->hub->leader;
        else if (peer->parked.length == 1 && !peer->session.outbox.length)
            return;
        peer->told = peer->state == JOINED;
        if (peer->public.kind == PEER_NODE)
            head.redial_ms = peer->session.redial_ms =
                REDIAL_MS_A_PEER * g_hash_table_size(peer->hub->peers);
        reply(g_queue_pop_head(&peer->parked), session_pack(&peer->session, &head));
    }
}

static PbLinkFrame *leave_line(struct peer *peer)
{
    g_queue_unlink(&peer->hub->greeted, &peer->in_line);
    return g_steal_pointer(&peer->hello);
}

static void drop(struct peer *peer)
{
    struct hub *self = peer->hub;
    enum peer_state was = peer->state;
    g_autoptr(GError) cause = NULL;

    if (was == DROPPED)
        return;
    if (was == GREETED)
        pb_free(leave_line(peer));
    peer->state = DROPPED;
    nng_pipe_close((nng_pipe){ peer->public.id });
    for (struct slot *slot; (slot = g_queue_pop_head(&peer->parked));)
        g_queue_push_head(&self->spare, slot);
    if (was == JOINED) {
        self->config.left(&peer->public, self->config.arg);
        fail(&cause, CODE_UNAVAILABLE, "the link to %s broke; try again", peer->public.name);
    }
    session_end(&peer->session, cause);
}

static void join_if_leading(struct peer *peer)
{
    struct hub *self = peer->hub;

    if (peer->state != PROVED || !self->leader.term)
        return;
    peer->state = JOINED;
    session_lead(&peer->session);
    loop_defer(&peer->session.flush);
    self->config.joined(&peer->public, self->config.arg);
}

/* The peer hangs up once it has read why; closing the pipe here could lose the reason. */
static void refuse(struct peer *peer, struct slot *slot, const GError *error)
{
    PbLinkFrame frame = PB_INIT(LinkFrame);
    PbStatus status = status_of(error);

    peer->state = REFUSED;
    frame.refusal = &status;
    reply(slot, frame_pack(&frame, NULL));
}

static void challenge(struct peer *peer, struct slot *slot, const PbLinkFrame *request)
{
    PbLinkFrame frame = PB_INIT(LinkFrame);
    g_autoptr(GError) error = NULL;
    g_autoptr(PbLinkHello) hello = handshake_hear(&peer->handshake, request->hello, &error)
                                       ? handshake_hello(&peer->handshake, &error)
                                       : NULL;

    if (!hello) {
        refuse(peer, slot, error);
        return;
    }
    peer->state = CHALLENGED;
    hello->heartbeat_ms = peer->hub->config.heartbeat_ms;
    frame.hello = hello;
    frame.session = peer->session.id;
    reply(slot, frame_pack(&frame, NULL));
}

static void challenge_some(uv_timer_t *timer)
{
    struct hub *self = timer->data;

    for (int i = 0; i < HANDSHAKES_A_TURN && self->greeted.head; i++) {
        struct peer *peer = self->greeted.head->data;
        g_autoptr(PbLinkFrame) hello = leave_line(peer);

        challenge(peer, g_queue_pop_head(&peer->parked), hello);
    }
    if (!self->greeted.head)
        uv_timer_stop(timer);
}

/* Takes the frame. */
static void join_line(struct peer *peer, struct slot *slot, PbLinkFrame *hello)
{
    struct hub *self = peer->hub;

    peer->state = GREETED;
    peer->hello = hello;
    peer->in_line.data = peer;
    g_queue_push_tail(&peer->parked, slot);
    if (!self->greeted.head)
        uv_timer_start(&self->handshakes, challenge_some, 0, 1);
    g_queue_push_tail_link(&self->greeted, &peer->in_line);
}

static void check_proof(struct peer *peer, const PbLinkFrame *frame)
{
    g_autoptr(GError) error = NULL;
    char *name = handshake_verify(&peer->handshake, frame->hello, &error);

    if (!name) {
        refuse(peer, g_queue_pop_head(&peer->parked), error);
        return;
    }
    peer->public.kind = peer_kind_of(name);
    if (peer->public.kind == PEER_NODE)
        name[strlen(name) - strlen(NODE_IDENTITY_SUFFIX)] = '\0';
    peer->public.name = name;
    peer->public.certificate = g_strdup(frame->hello->certificate);
    peer->public.fingerprint = certificate_fingerprint(frame->hello->certificate, NULL);
    peer->state = PROVED;
    join_if_leading(peer);
}

static void deliver(struct peer *peer, PbLinkFrame *frame)
{
    const struct hub_config *config = &peer->hub->config;

    if (peer->state == CHALLENGED)
        check_proof(peer, frame);
    for (size_t i = 0; i < frame->n_envelopes && peer->state == JOINED; i++) {
        PbLinkEnvelope *envelope = frame->envelopes[i];
        struct link_call call;

        if (envelope->cancel) {
            if (config->cancelled)
                config->cancelled(&peer->public, envelope->id, config->arg);
        } else if (session_open(&peer->session, envelope, peer->public.kind, PEER_SCHEDULER,
                                &call)) {
            config->called(&peer->public, envelope->id, &call, config->arg);
            g_bytes_unref(call.body);
        }
    }
}

/* Takes the frame. */
static void receive(struct peer *peer, struct slot *slot, PbLinkFrame *frame)
{
    g_queue_push_tail(&peer->parked, slot);
    if (!session_receive(&peer->session, frame))
        drop(peer);
    while ((frame = session_next(&peer->session))) {
        deliver(peer, frame);
        pb_free(frame);
    }
    if (peer->state != DROPPED)
        loop_defer(&peer->session.flush);
}

static struct peer *find(const struct hub *self, uint32_t id)
{
    return g_hash_table_lookup(self->peers, &id);
}

static void on_request(struct hub *self, struct slot *slot)
{
    nng_msg *message = nng_aio_get_msg(slot->aio);
    nng_pipe from = nng_msg_get_pipe(message);
    struct peer *peer = find(self, from.id);
    g_autoptr(PbLinkFrame) frame = frame_take(message, peer && peer->public.name);
    PbLinkFrame nothing = PB_INIT(LinkFrame);

    if (frame && frame->sequence && frame->session != from.id) {
        reply(slot, frame_pack(&nothing, NULL));
    } else if (frame && peer && peer->state == CONNECTED) {
        join_line(peer, slot, g_steal_pointer(&frame));
    } else if (frame && peer && peer->state > GREETED && peer->state < REFUSED) {
        receive(peer, slot, g_steal_pointer(&frame));
    } else {
        g_queue_push_head(&self->spare, slot);
        if (peer)
            drop(peer);
    }
}

static void on_slot(void *arg)
{
    struct slot *slot = arg;
    struct hub *self = slot->hub;
    bool done = nng_aio_result(slot->aio) == 0;

    if (slot->replying && !done)
        nng_msg_free(nng_aio_get_msg(slot->aio));
    if (!slot->replying)
        await_request(self);
    if (!slot->replying && done)
        on_request(self, slot);
    else
        g_queue_push_head(&self->spare, slot);
}

static void on_pipe_added(struct link_socket *socket, nng_pipe pipe)
{
    struct hub *self = (struct hub *)socket;
    struct peer *peer = g_new(struct peer, 1);

    *peer = (struct peer){ .public.id = pipe.id,
                           .hub = self,
                           .session = { .id = pipe.id, .flush = { .fn = flush, .arg = peer } } };
    handshake_begin(&peer->handshake, self->config.identity);
    g_hash_table_insert(self->peers, &peer->public.id, peer);
}

static void on_pipe_removed(struct link_socket *socket, nng_pipe pipe)
{
    struct hub *self = (struct hub *)socket;
    struct peer *peer = find(self, pipe.id);

    if (!peer)
        return;
    drop(peer);
    g_hash_table_remove(self->peers, &pipe.id);
    handshake_clear(&peer->handshake);
    hub_peer_clear(&peer->public);
    g_free(peer);
}

static void beat_peer(void *id, void *value, void *unused)
{
    struct peer *peer = value;

    if (session_beat(&peer->session))
        return;
    if (peer->state == JOINED)
        log_warning("%s has gone silent", peer->public.name);
    drop(peer);
}

static void beat(uv_timer_t *timer)
{
    const struct hub *self = timer->data;

    g_hash_table_foreach(self->peers, beat_peer, NULL);
}

struct hub *hub_start(const struct hub_config *config, GError **err)
{
    g_autofree struct hub *self = g_new(struct hub, 1);

    *self = (struct hub){ .socket = { .added = on_pipe_added, .removed = on_pipe_removed },
                          .config = *config,
                          .leader = PB_INIT(LinkLeader) };
    if (!socket_listen(&self->socket, config->url, config->identity, err))
        return NULL;
    self->peers = g_hash_table_new(g_int_hash, g_int_equal);
    self->leader.cluster_id = NULL;
    for (int i = 0; i < RECEIVERS; i++)
        await_request(self);
    uv_timer_init(loop_get(), &self->timer);
    uv_timer_init(loop_get(), &self->waves);
    uv_timer_init(loop_get(), &self->handshakes);
    self->timer.data = self->waves.data = self->handshakes.data = self;
    uv_timer_start(&self->timer, beat, config->heartbeat_ms, config->heartbeat_ms);
    return g_steal_pointer(&self);
}

void hub_refresh(struct hub *self)
{
    socket_refresh(&self->socket, self->config.url, self->config.identity);
}

static void join_wave(uv_timer_t *timer)
{
    const struct hub *self = timer->data;
    unsigned nodes = 0;
    GHashTableIter each;

    g_hash_table_iter_init(&each, self->peers);
    for (struct peer *peer; g_hash_table_iter_next(&each, NULL, (void **)&peer);)
        if (peer->state == PROVED && (peer->public.kind != PEER_NODE || nodes++ < WAVE_NODES))
            join_if_leading(peer);
    if (nodes > WAVE_NODES && self->leader.term)
        uv_timer_start(timer, join_wave, WAVE_MS, 0);
}

void hub_lead(struct hub *self, const char *cluster_id, uint64_t term)
{
    self->leader.cluster_id = g_strdup(cluster_id);
    self->leader.term = term;
    join_wave(&self->waves);
}

static void drop_peer(void *id, void *peer, void *unused)
{
    drop(peer);
}

void hub_step_down(struct hub *self)
{
    self->leader.term = 0;
    g_clear_pointer(&self->leader.cluster_id, g_free);
    g_hash_table_foreach(self->peers, drop_peer, NULL);
}

static struct peer *find_joined(const struct hub *self, uint32_t id)
{
    struct peer *peer = find(self, id);

    return peer && peer->state == JOINED ? peer : NULL;
}

void hub_drop(struct hub *self, uint32_t peer_id)
{
    struct peer *peer = find_joined(self, peer_id);

    if (peer)
        drop(peer);
}

void hub_answer(struct hub *self, uint32_t peer_id, uint64_t call_id, GBytes *reply,
                const GError *error)
{
    struct peer *peer = find_joined(self, peer_id);

    if (peer)
        session_answer(&peer->session, call_id, reply, error);
}

bool hub_call(struct hub *self, uint32_t peer_id, const struct link_call *call, link_done_fn done,
              void *arg, GError **err)
{
    struct peer *peer = find_joined(self, peer_id);

    if (!peer)
        return fail(err, CODE_UNAVAILABLE, "the link is down; try again");
    return session_call(&peer->session, call, done, arg, err) != 0;
}
