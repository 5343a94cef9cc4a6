/*
 * The scheduler's end of every link. It needs no fibers: everything is a callback on the loop.
 * Peers connect and prove themselves at any time, and join once this scheduler leads.
 */
#pragma once

#include "common/link/session.h"

#define HUB_HEARTBEAT_MS 1000

struct hub;

struct hub_peer {
    uint32_t id;
    enum peer_kind kind;
    char *name;                      /* proved; a node's is without NODE_IDENTITY_SUFFIX */
    char *certificate, *fingerprint; /* that it proved itself with */
};

struct hub_peer hub_peer_copy(const struct hub_peer *peer);
void hub_peer_clear(struct hub_peer *copy);

struct hub_config {
    const char *url;
    const identity *identity;
    uint32_t heartbeat_ms;
    void (*joined)(const struct hub_peer *peer, void *arg);
    /* Runs before the calls that were made to the peer fail. */
    void (*left)(const struct hub_peer *peer, void *arg);
    /* A call that this kind of peer may make, borrowed. Answer it now or later. */
    void (*called)(const struct hub_peer *peer, uint64_t call_id, const struct link_call *call,
                   void *arg);
    void *arg;
    /* Optional. The peer has stopped waiting for that call, which may have been answered. */
    void (*cancelled)(const struct hub_peer *peer, uint64_t call_id, void *arg);
};

/* Lasts as long as the process, and so must all that config points to. */
struct hub *hub_start(const struct hub_config *config, GError **err);

/* New connections get the identity's present certificate. */
void hub_refresh(struct hub *self);

void hub_lead(struct hub *self, const char *cluster_id, uint64_t term);

/* Every peer leaves. */
void hub_step_down(struct hub *self);

/* The peer leaves, and will dial again. Like hub_answer, it does nothing if the peer is gone. */
void hub_drop(struct hub *self, uint32_t peer_id);

/* Give either reply or error. */
void hub_answer(struct hub *self, uint32_t peer_id, uint64_t call_id, GBytes *reply,
                const GError *error);

/* On success, done runs once, later. A deadline is noticed at the next heartbeat. */
bool hub_call(struct hub *self, uint32_t peer_id, const struct link_call *call, link_done_fn done,
              void *arg, GError **err);
