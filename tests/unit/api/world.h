/*
 * A real API server, link and TLS; behind them a scripted scheduler and node count the calls and
 * misbehave on cue. tests/e2e meets the real ones.
 */
#pragma once

#include "tests/unit/support.h"

#include "common/link/hub.h"
#include "common/rpc/client.h"
#include "common/rpc/server.h"

#define DIGITS "00000000000000000000000000000000000000000000000"
#define MEMBER_KEY "pdk_" DIGITS "1"
#define READER_KEY "pdk_" DIGITS "2"
#define UNKNOWN_KEY "pdk_" DIGITS "3"
#define TENANT_CALLS 8

/* Waits for something that must happen. */
#define assert_soon(condition)                                                                     \
    for (int left = 10000; !(condition); left--)                                                   \
    assert_true(left > 0 && fiber_sleep(2, NULL))

extern struct world {
    struct hub *hub;
    struct rpc_server *front;
    struct rpc_server *node;
    struct rpc_server_config node_config;
    rpc_client *client;
    uint32_t peer;
    uint64_t term;
    uint64_t epoch;      /* as the scheduler has it */
    uint64_t node_epoch; /* as the node has it */
    /* set_up zeroes this. */
    struct script {
        unsigned calls[METHOD_COUNT];
        unsigned calls_to_drop;
        uint32_t trust_ms; /* 0 for a long time */
        bool refusing;     /* every key */
        /* The member's key is revoked while it is being checked, and the old answer comes last. */
        bool revoke_across_answer;
        bool busy_neighbour; /* another tenant changes while each key is being checked */
        bool expired;        /* the sandbox */
        unsigned commands;   /* that hang on the node now */
    } script;
    /* As the scheduler last saw them. */
    PbCaller *caller;
    double wait_seconds;
} world;

/* Each story starts on a new link, with the member's key and "web" in the caches. */
int set_up(void **state);

/* Returns once the API server has a link to the new leader. */
void change_leader(void);

/* Sends a Forget whose one field, named as in the proto, has one word; waits for the answer. */
void forget(const char *field, const char *word);

stream *open_as(const char *key, enum method_id method);

/* Makes a call whose first field is "web", and gives how it ended. */
GError *call_as(const char *key, enum method_id method);

PbRunResponse *run(const char *sandbox, const char *cmd, GError **err);

/* Gives `created`. */
bool assert_runs(const char *sandbox);

/* A RunStream of the member's in "web" that has started, and will never end by itself. */
stream *start_hanging(void);
