/*
 * A simulated cluster around one core: a store, an API server, nodes and a clock. Messages wait
 * until they are delivered, so a test chooses the order in which things happen.
 */
#pragma once

#include "tests/unit/support.h"

#include "scheduler/core/core.h"

#define SIM_NODES_MAX 200
#define SIM_KEY_HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

struct sim_node {
    char name[8], store_id[16];
    uint32_t link; /* 0 while it is cut off */
    PbCapacity capacity;
    char *template;
    GHashTable *held;  /* PbPlacement, by id */
    GQueue inbox;      /* of actions that it has not seen */
    GQueue answers;    /* of actions that it has done, with the error if any */
    enum code failure; /* what it answers in place of doing a call */
    unsigned places;   /* that it has been sent */
};

/* A call to the core, which is done once it has a reply or an error. */
struct sim_call {
    enum method_id method;
    bool done;
    void *reply;
    GError *error;
};

struct sim {
    core *core;
    uint64_t term;
    int64_t now_ms;
    uint32_t last_link, api_link;
    GHashTable *store; /* GBytes, by key */
    GQueue writes;     /* of actions */
    GPtrArray *calls;  /* of struct sim_call, by id */
    GHashTable *forgotten;
    const char *key_id; /* that calls are made with: alice and alan of acme, rita who only reads,
                           and bob of another tenant */
    struct sim_node nodes[SIM_NODES_MAX];
    size_t node_count;
    GRand *dice;
};

extern struct sim sim;

/* A founded cluster with a settled leader and no nodes. */
void sim_begin(uint32_t seed);
void sim_end(void);

void sim_random_bytes(void *out, size_t size);

/* It is linked, and holds that many sandboxes of the default size. */
struct sim_node *sim_add_node(unsigned room);

void sim_link(struct sim_node *node);
void sim_unlink(struct sim_node *node);

/* The node restarts and registers before its old link is seen to be dead. */
void sim_relink(struct sim_node *node);

/* The node comes back with an empty store. */
void sim_wipe(struct sim_node *node);

/* Each is false if nothing was waiting. */
bool sim_node_act(struct sim_node *node);
bool sim_node_answer(struct sim_node *node);
bool sim_commit(size_t most);

/* Everything that is waiting on the nodes happens; in sim_settle, the commits too. */
void sim_run_nodes(void);
void sim_settle(void);

void sim_stall(void);
void sim_advance_ms(int64_t ms);

/* A new leader loads the store. Writes that were waiting are lost, and every link is down. */
void sim_fail_over(void);

/* The node lets go of a sandbox if `ended`, and reports it. */
struct sim_call *sim_report(struct sim_node *node, const PbPlacement *placement,
                            PbSandboxState state, bool ended);

struct sim_call *sim_send(uint32_t link, enum method_id method, const void *request);
struct sim_call *sim_acquire(const char *name, const char *session, PbSettings *settings);
struct sim_call *sim_create(const char *name, PbSettings *settings);
struct sim_call *sim_get(const char *target);
struct sim_call *sim_destroy(const char *target);
struct sim_call *sim_list(uint32_t page_size, const char *token);

/* What an Acquire, a create or a get was answered with. */
const PbSandbox *sandbox_of(const struct sim_call *call);

/* The sandboxes' records in the store, as PbRecord. */
GPtrArray *sim_records(void);
