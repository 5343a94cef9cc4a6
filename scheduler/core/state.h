/* What the core knows. Only its own files see this. */
#pragma once

#include "common/pki/seal.h"
#include "scheduler/core/core.h"
#include "scheduler/core/map.h"

#define SANDBOX_ID_PREFIX "sb-"
#define SANDBOX_ID_BYTES ((size_t)10)
#define SANDBOX_ID_SIZE (sizeof SANDBOX_ID_PREFIX + 2 * SANDBOX_ID_BYTES)

#define NODE_CHANGES_KEPT 16384

/* Of one sandbox. */
struct size {
    uint32_t cpu_millis, memory_mib, disk_mib;
};

/* Of many. */
struct amount {
    uint64_t sandboxes, cpu_millis, memory_mib, disk_mib;
};

/* The one waiter for which room is being saved up; see queue.h. */
struct hold {
    struct waiter *waiter;
    int64_t since_ms;
};

struct meter {
    struct amount running;
    int64_t read_ms; /* what ran before this has been added to a day */
    int64_t day;     /* the last that was added to */
    bool unsaved;    /* that day has more than its record */
    GList link;      /* in core.metered, if it has data */
    int64_t save_ms;
};

struct feed {
    char *id; /* NULL until it is first watched, and so nothing is kept */
    uint64_t last;
    GQueue events;
};

struct tenant {
    char *name;
    PbTenantRecord *record; /* its quotas and defaults are never NULL */
    GPtrArray *keys;
    GHashTable *by_affinity; /* its sandboxes, by name or by session */
    GHashTable *by_token;
    GTree *by_age;
    GTree *expired; /* in the order in which they are dropped if they weigh too much */
    size_t expired_bytes;
    struct amount holdings; /* what counts against its quotas */
    struct meter meter;
    struct feed feed;
    GQueue waiters;
    bool has_turn;    /* it is in core.queue.turns */
    struct hold hold; /* on its quotas */
    GQueue deleters;  /* of calls */
};

/* Known from its record, even if it has never been linked to this leader. */
struct node {
    char *name;
    uint32_t number;      /* in core.node_list */
    PbNodeRecord *record; /* changed only through store_node */
    map *labels;          /* its own, under the operator's */
    struct link *link;    /* NULL unless it is registered */
    uint64_t link_order;  /* of the last link that it registered on */
    GArray *pools;        /* of struct pool */
    GPtrArray *fenced_disks;
    GQueue sandboxes;
    struct amount used;
    unsigned fences;    /* of strays, still to be answered on this link */
    GHashTable *strays; /* PbHeld, by id; see strays.h */
    size_t adopted_bytes;

    unsigned stores;     /* of pauses, that nobody waits for */
    struct drain *drain; /* NULL until this leader is asked to drain it */

    PbNodeState counted;    /* how core.nodes_in counts it */
    struct amount capacity; /* what it adds to core.capacity */

    GList silent;            /* in core.silence.nodes, while it is counted as unreachable */
    int64_t silent_at_ms;    /* by core.silence.clock_ms */
    int64_t silent_since_us; /* for people */
    bool routes_forgotten;

    int64_t shunned_until_ms; /* 0 unless it is in core.placement.shunned */
};

struct pool {
    char *digest; /* interned */
    uint32_t vcpus, memory_mib, ready;
};

struct link {
    uint32_t id;
    uint64_t order;    /* of joining */
    char *node_name;   /* NULL for an API server */
    char *fingerprint; /* of a node's key */
    struct node *node; /* once it has registered */
    GHashTable *calls; /* that it has made and we have not answered, by id */
    uint32_t trust_ms; /* that an API server was given */
    uint64_t probe;    /* the call whose answer shows that it has had each Forget; or 0 */
    int64_t drop_ms;   /* 0 unless it is in core.dismissed */
};

/* The totals that a sandbox is counted in. */
struct counted {
    bool placed : 1, awake : 1, charged : 1, running : 1;
};

/* There may be 500,000. The interned strings are GRefStrings, which many sandboxes share. */
struct sandbox {
    uint64_t token; /* first, as the key of tenant.by_token; 0 if it has none */
    uint64_t request_hash;
    char id[SANDBOX_ID_SIZE];
    struct tenant *tenant;
    char *affinity; /* its name, its session's hash, or NULL */
    char *owner;    /* interned */
    int64_t created_us;
    PbSandboxKind kind;
    GBytes *settings; /* packed */
    struct size size;
    map *labels;
    uint32_t idle_timeout_seconds, max_lifetime_seconds;
    int64_t final_us; /* when it was lost or expired */
    int64_t due_us;   /* 0 unless it is in core.due */

    struct node *node;
    GList on_node;
    char *digest; /* interned */
    uint64_t epoch;
    PbSandboxState state; /* as last reported, or final */
    bool let_go;          /* its node does not hold it, or has been told not to */
    bool listed;          /* only while its node's registration is being read */
    bool networked;       /* it has a policy or grants */
    bool has_chore;       /* see storing.h */
    struct counted counted;

    PbCompanion *companion; /* NULL unless it is one; see companions.h */
    PbLeaseRecord *lease;   /* NULL if it has none; changed through lease.h */
    PbRest *rest;           /* NULL until it is first stored; changed through rest.h */
    struct move *move;      /* never together with `change` */
    struct change *change;  /* set while it is being created, retired or ended */
};

/* The lists of a ForgetRequest. */
enum forgotten {
    FORGET_SANDBOX,
    FORGET_KEY,
    FORGET_TENANT,
    FORGET_LOST_NODE,
    FORGET_KINDS,
};

struct core {
    void (*random_bytes)(void *out, size_t size);
    int64_t now_ms, wall_us, last_created_us;
    uint64_t term;
    char *url;
    PbClusterRecord *cluster; /* NULL until it is founded */
    struct core_stats totals; /* only its counters */

    GHashTable *tenants;      /* by name */
    GQueue deleting;          /* of tenants */
    GHashTable *keys;         /* PbKeyRecord, by id */
    GHashTable *keys_by_hash; /* the same records */
    GTree *usage;             /* of struct usage_day */
    GQueue metered;           /* of tenants, by meter.save_ms */
    int64_t usage_pruned_day;
    GTree *documents;              /* by key */
    GHashTable *ledgers, *shelves; /* by tenant's name */
    int64_t retention_look_ms;
    GHashTable *captures; /* by the id of their Save call */
    GHashTable *takings;  /* of snapshots, by TENANT/NAME */
    GQueue forks;
    struct secret_key sealing_key, store_key;
    GHashTable *leaves; /* of identities for grants' domains; a cache */

    GHashTable *sandboxes; /* by id */
    GHashTable *by_tag;    /* those that are not ephemeral, by the start of the id */
    GTree *due;            /* of sandboxes that will expire or be dropped */
    GTree *leased;         /* those that have a lease, by id */
    GQueue events;         /* of every feed, oldest first */
    size_t events_weight;

    GHashTable *nodes; /* by name */
    GPtrArray *node_list;
    GHashTable *dedications; /* counts of nodes, by tenant's name */
    unsigned nodes_in[PB_NODE_STATE_LOST + 1];
    struct amount capacity, used;

    GHashTable *links; /* by id */
    GPtrArray *api_links;
    GQueue dismissed; /* of links that are about to be dropped */
    uint64_t links_joined;

    struct {
        GHashTable *shapes;                  /* by key */
        uint32_t changed[NODE_CHANGES_KEPT]; /* a ring of node numbers */
        uint64_t changes, changes_read;
        uint64_t fleet_version; /* grows with each change but those of load */
        struct node *promised;
        GQueue shunned; /* of nodes */
    } placement;

    struct {
        GQueue turns; /* of tenants */
        size_t count;
        struct hold hold; /* on a node */
        bool stirred;     /* room may have been freed since the waiters were last tried */
        unsigned cost;    /* of trying them then */
    } queue;

    struct {
        int64_t led_ms, gathered_ms;
        int64_t clock_ms, ticked_ms; /* a clock that stands still while the fault may be ours */
        GQueue nodes;                /* longest silent first */
        int64_t trusted_until_ms;    /* an API server that has left may use its cache until then */
        bool idle_held;              /* as the nodes were last told */
    } silence;

    struct {
        int64_t look_ms;
        int64_t surplus_ms;  /* since when there have been too many nodes, or 0 */
        uint64_t shortages;  /* since the last look */
        uint32_t short_with; /* how many nodes there were at the latest */
    } wanted;

    GHashTable *recalls;    /* of strays, by the id of their call */
    GHashTable *deliveries; /* by the id of their SetEgress call */

    struct {
        GHashTable *hosts; /* NULL until a node asks */
        uint64_t digest;
        GHashTable *watchers; /* calls, by node */
    } machines;

    struct {
        GQueue all;
        GHashTable *by_call;
        GQueue chores;
        GHashTable *stores; /* chores, by the id of their Save call */
        GQueue drains;      /* of nodes that may have more to move */
    } moves;

    struct {
        GHashTable *by_principal; /* arrays of sandboxes, by its id */
        GQueue unchecked;         /* ids of principals */
    } companions;

    struct makings *makings;
    struct volumes *volumes;

    struct {
        int64_t look_ms;
        int64_t thorough_ms;
        unsigned count;
        uint64_t call; /* 0 unless one is under way */
    } sweep;

    GQueue ready; /* of calls, to be served again as this step ends */
    GQueue later; /* of calls, to be served again at the next tick */

    GQueue changes;       /* of sandboxes */
    GHashTable *places;   /* sandboxes, by the id of their Place call */
    GHashTable *removals; /* by the id of their Remove call */
    GQueue failed_removals;
    uint64_t last_call;

    GQueue writes; /* not yet committed */
    GError *stall;
    GPtrArray *forgotten[FORGET_KINDS]; /* to tell the API servers of, as this step ends */
    GQueue actions;
};
