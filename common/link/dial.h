/*
 * A peer's standing connection to one scheduler, leader or not, so that a new leader is one frame
 * away. It has no fiber, thread or descriptor beyond its TCP connection.
 */
#pragma once

#include "common/link/session.h"

struct dial {
    struct link_socket socket;
    /* Set these four, and zero the rest. */
    void (*leads)(struct dial *self, const PbLinkLeader *leader);
    /* Takes the call's body. */
    void (*called)(struct dial *self, uint64_t call_id, const struct link_call *call);
    /* The session is over; its calls fail next. */
    void (*ended)(struct dial *self);
    void *owner;

    const char *url;
    const identity *me;
    nng_pipe pipe; /* 0 between sessions */
    struct handshake handshake;
    struct session session;
    uint64_t generation; /* grows as each session ends */
    unsigned outstanding;
    uint64_t sent_by_last_beat;
    uv_timer_t timer;
    int64_t not_before;
    GQueue spare;      /* of idle exchanges */
    GError *objection; /* why the last session was refused, by either end */
};

bool dial_start(struct dial *self, const char *url, const identity *me, GError **err);

/* Ends the session. With an objection, that is logged and the next session waits a moment. */
void dial_drop(struct dial *self, const GError *objection);
