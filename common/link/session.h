/* What both ends do with one pipe: batch envelopes, order frames, match answers, notice silence. */
#pragma once

#include "common/link/handshake.h"
#include "common/link/socket.h"
#include "common/loop/loop.h"

/* Runs once, with either the reply, which is borrowed, or the error. */
typedef void (*link_done_fn)(void *arg, GBytes *reply, const GError *error);

struct link_call {
    const struct method *method;
    const PbCaller *caller; /* may be NULL */
    const char *request_id;
    int64_t deadline; /* on the scale of now_ms; INT64_MAX for none */
    GBytes *body;
};

/* Zero, apart from `flush`, is a session that has ended. */
struct session {
    uint32_t redial_ms; /* as last said in a frame; it grows with the fleet */
    uint32_t id;
    /* The owner's. Deferred whenever there is something to send. */
    struct deferred flush;
    GQueue outbox; /* of GByteArray, each the envelopes of one frame */
    GQueue inbox;  /* of PbLinkFrame, by sequence */
    GHashTable *pending;
    uint64_t last_sent, last_received, last_call;
    bool leads; /* its scheduler does */
    unsigned silent_beats;
    int64_t heard_at; /* on the scale of now_ms */
};

/* Fails the calls that are pending, and leaves it ready to be used again. */
void session_end(struct session *self, const GError *cause);

/* Gives the call's id, or 0 if it is too large. done never runs before this returns. */
uint64_t session_call(struct session *self, const struct link_call *call, link_done_fn done,
                      void *arg, GError **err);

/* For a peer's calls only. Its done will not run, and the scheduler is told. */
void session_abandon(struct session *self, uint64_t call_id);

/* Give either reply or error. */
void session_answer(struct session *self, uint64_t call_id, GBytes *reply, const GError *error);

/* The next frame to send: head, which this completes, with the envelopes that are waiting. */
nng_msg *session_pack(struct session *self, PbLinkFrame *head);

/* Takes a frame. False if the other end is not keeping to the protocol. */
bool session_receive(struct session *self, PbLinkFrame *frame);

/* The next frame in order, or NULL. Free it with pb_free. */
PbLinkFrame *session_next(struct session *self);

/*
 * Completes the call that an envelope answers, or refuses a call that may not be made. Otherwise
 * it fills in the call to serve, whose body is the caller's to free, and is true.
 */
bool session_open(struct session *self, PbLinkEnvelope *envelope, enum peer_kind from,
                  enum peer_kind to, struct link_call *call);

/* The scheduler has begun to lead, so from now on silence is noticed quickly. */
void session_lead(struct session *self);

/* Call it at each heartbeat. It ends overdue calls, and is false if the other end is silent. */
bool session_beat(struct session *self);

/* A Status that borrows the error's message. */
PbStatus status_of(const GError *error);

/* A standby holds a link from every peer, and is spoken to only once in this many heartbeats. */
unsigned session_standby_beats(const struct session *self);
