/* What the core knows. Only its own files see this. */
#pragma once

#include "scheduler/core/core.h"

#define SANDBOX_ID_PREFIX "sb-"
#define SANDBOX_ID_BYTES ((size_t)10)
#define SANDBOX_ID_SIZE (sizeof SANDBOX_ID_PREFIX + 2 * SANDBOX_ID_BYTES)

struct tenant {
    char *name;
    GHashTable *by_affinity; /* its sandboxes, by name or by session */
    GTree *by_age;
};

struct size {
    uint32_t cpu_millis, memory_mib, disk_mib;
};

/* Known from its records, even if it has never been linked to this leader. */
struct node {
    char *name;
    struct link *link;        /* NULL unless it is registered */
    uint64_t link_order;      /* of the last link that it registered on */
    unsigned index;           /* in core.linked */
    PbRegisterRequest *facts; /* NULL until it first registers; without `held` and `pools` */
    GArray *pools;            /* of struct pool */
    uint64_t cpu_millis, memory_mib, count; /* promised to its sandboxes */
    int64_t refused_ms;                     /* when it last refused one */
    GQueue sandboxes;
};

struct pool {
    char *digest; /* interned */
    uint32_t vcpus, memory_mib, ready;
};

struct link {
    uint32_t id;
    uint64_t order;    /* of joining */
    char *node_name;   /* NULL for an API server */
    struct node *node; /* once it has registered */
};

/* There may be 500,000. The interned strings are GRefStrings, which many sandboxes share. */
struct sandbox {
    char id[SANDBOX_ID_SIZE];
    struct tenant *tenant;
    char *affinity; /* its name, its session's hash, or NULL */
    char *key_id;   /* interned */
    int64_t created_us;
    PbSandboxKind kind;
    GBytes *settings; /* packed */
    struct size size;

    struct node *node;
    GList on_node;
    char *store_id, *digest; /* interned */
    uint64_t epoch;
    bool reserved;        /* it is counted in its node's totals */
    PbSandboxState state; /* as last reported, or LOST */

    struct change *change; /* set while it is being created or ended */
};

struct core {
    void (*random_bytes)(void *out, size_t size);
    GRand *dice;
    int64_t now_ms, wall_us, last_created_us;
    uint64_t term;
    char *cluster_id;

    GHashTable *tenants;      /* by name */
    GHashTable *keys;         /* PbKeyRecord, by id */
    GHashTable *keys_by_hash; /* the same records */
    GHashTable *sandboxes;    /* by id */
    GHashTable *nodes;        /* by name */
    GPtrArray *linked;        /* the registered nodes */
    GHashTable *links;        /* by id */
    GPtrArray *api_links;
    uint64_t links_joined;

    /* Just after a leader starts, a call that misses a node waits for it in `early`. */
    int64_t grace_end_ms;
    GQueue early;

    GQueue changes;       /* of sandboxes */
    GHashTable *places;   /* sandboxes, by the id of their Place call */
    GHashTable *removals; /* by the id of their Remove call */
    GQueue failed_removals;
    uint64_t last_call;

    GQueue writes; /* not yet committed */
    GError *stall;
    GPtrArray *forgotten; /* sandbox ids to tell the API servers of, as this step ends */
    GQueue actions;
};
