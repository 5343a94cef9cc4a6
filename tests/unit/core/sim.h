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
    const char *fingerprint;
    char *label;        /* from its config, as KEY=VALUE; or NULL */
    GHashTable *held;   /* PbPlacement, by id */
    GHashTable *guests; /* see guests.h */
    PbMachineKind machine;
    GHashTable *fenced; /* ids */
    bool timers_held;
    bool dropped;      /* the core has dropped its link */
    int64_t linked_ms; /* when it last had one */
    GQueue inbox;      /* of actions that it has not seen */
    GQueue answers;    /* of actions that it has done, with the error if any */
    GQueue orders;     /* about templates, which wait until a test moves them to `answers` */
    enum code failure; /* what it answers in place of doing a call */
    unsigned places;   /* that it has been sent */
};

/* A call to the core, which is done once it has a reply or an error. */
struct sim_call {
    enum method_id method;
    bool done;
    void *reply;
    GError *error;

    /* For a retry. */
    uint32_t link;
    GBytes *body;
    const char *key_id;
    char call_id[16];
    int64_t first_ms;
    bool retried;
    bool broken; /* its link broke before it was answered */
};

struct sim {
    core *core, *standby;
    uint64_t term;
    int64_t now_ms;
    uint32_t last_link, api_link;
    GHashTable *store;   /* GBytes, by key */
    GHashTable *records; /* the sandboxes among them, as PbRecord, by id */
    GQueue writes;       /* of actions */
    GPtrArray *calls;    /* of struct sim_call, by id */
    GString *audited;
    GHashTable *forgotten; /* every sandbox, key, tenant and node that a Forget has named */
    GQueue api_inbox;      /* of actions that want an answer */
    bool api_deaf;
    PbSweepOrder *sweep; /* the last, or NULL */
    /* That calls are made with. Of acme: the members alice and alan, the admin ada, and rita who
     * only reads. Of another tenant: the operator bob and the admin oscar. */
    const char *key_id;
    int64_t deadline_ms; /* that calls are made with */
    GPtrArray *scraps;   /* freed at the end */
    struct sim_node nodes[SIM_NODES_MAX];
    size_t node_count;
    GRand *dice;
};

extern struct sim sim;

/* A founded cluster with a settled leader and no nodes. */
void sim_begin(uint32_t seed);
void sim_end(void);

int64_t sim_wall_us(void);

void sim_random_bytes(void *out, size_t size);

/* It is linked, and holds that many sandboxes of the default size. */
struct sim_node *sim_add_node(unsigned room);

struct sim_call *sim_link(struct sim_node *node);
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

/* With a tick each second, or with one tick at the end. */
void sim_advance_ms(int64_t ms);
void sim_jump_ms(int64_t ms);

/* Time passes, and all that can happen does. */
void sim_pass_ms(int64_t ms);

void sim_link_api(void);
void sim_unlink_api(void);

/* Writes that are waiting reach the store, but the leader never hears so. Fail over next. */
void sim_land(size_t most);

/*
 * The standby, which has followed the store, leads; a new standby loads the store from nothing.
 * Writes that were waiting are lost, and every node's link is down.
 */
void sim_fail_over(void);

/* The same, and every node registers. */
void sim_fail_over_and_gather(void);

/* The node lets go of a sandbox if `ended`, and reports it. */
struct sim_call *sim_report(struct sim_node *node, const PbPlacement *placement,
                            PbSandboxState state, bool ended);

struct sim_call *sim_send(uint32_t link, enum method_id method, const void *request);
struct sim_call *sim_retry(const struct sim_call *first);
void sim_cancel(struct sim_call *call);

#define MESSAGE(Type, ...) (&(Pb##Type){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Type)), __VA_ARGS__ })
#define ASK(method, Type, ...) sim_send(sim.api_link, METHOD_##method, MESSAGE(Type, __VA_ARGS__))
#define CREATE(...) ASK(CREATE_SANDBOX, CreateSandboxRequest, __VA_ARGS__)
#define SETTINGS(...) MESSAGE(Settings, __VA_ARGS__)
#define IDLE(seconds) .idle_case = PB_TIMERS_IDLE_TIMEOUT_SECONDS, .idle_timeout_seconds = seconds
#define LIFETIME(seconds)                                                                          \
    .lifetime_case = PB_TIMERS_MAX_LIFETIME_SECONDS, .max_lifetime_seconds = seconds

/* Sets a map field from texts of the form KEY=VALUE. */
#define PAIRS(field, ...)                                                                          \
    .n_##field = G_N_ELEMENTS(((const char *[]){ __VA_ARGS__ })),                                  \
    .field = sim_pairs((const char *[]){ __VA_ARGS__, NULL })
void *sim_pairs(const char *const *texts);

/* Each is done by an operator, and settled. A quota of 0 is none. */
struct sim_call *sim_operate(enum method_id method, const void *request);
#define OPERATE(method, Type, ...) sim_operate(METHOD_##method, MESSAGE(Type, __VA_ARGS__))
void sim_set_quotas(char *tenant, uint32_t sandboxes, uint64_t memory_mib);

/* Its hash is the SHA-256 of the secret. */
struct sim_call *sim_add_key(const char *secret, PbCreateKeyRequest *request);
struct sim_call *sim_authenticate(const char *secret);

/* Gives the id of its admin's key. */
const char *sim_add_tenant(char *name);

struct sim_call *sim_acquire(const char *name, const char *session, PbSettings *settings);
struct sim_call *sim_create(const char *name, PbSettings *settings);
struct sim_call *sim_get(const char *target);
struct sim_call *sim_destroy(const char *target);
struct sim_call *sim_list(uint32_t page_size, const char *token);

/* What an Acquire, a create or a get was answered with. */
const PbSandbox *sandbox_of(const struct sim_call *call);

/* The sandboxes' records in the store, as PbSandboxRecord, borrowed. */
GPtrArray *sim_records(void);
