/* What the stories of snapshots and forks are told with. */
#pragma once

#include "tests/unit/core/guests.h"
#include "tests/unit/core/story.h"

#define SNAP(...) ASK(CREATE_SNAPSHOT, CreateSnapshotRequest, __VA_ARGS__)
#define RESTORE(name, from, ...) CREATE(name, SETTINGS(.snapshot = from, __VA_ARGS__))
#define FORK(...) ASK(FORK_SANDBOX, ForkSandboxRequest, __VA_ARGS__)
#define ROLL_BACK(...) ASK(ROLL_BACK_SANDBOX, RollBackSandboxRequest, __VA_ARGS__)
#define ONE(field, word)                                                                           \
    .n_##field = 1, .field = (char *[])                                                            \
    {                                                                                              \
        word                                                                                       \
    }
#define ALLOWING(entry) MESSAGE(NetworkPolicy, ONE(allow, entry))

/* The node that holds it. */
static inline struct sim_node *node_of(const char *target)
{
    const char *id = sandbox_of(sim_get(target))->id;
    struct sim_node *node = sim.nodes;

    while (!guest_on(node, id))
        assert_true(++node < sim.nodes + sim.node_count);
    return node;
}

static inline unsigned *work_of(const char *target)
{
    return &guest_on(node_of(target), sandbox_of(sim_get(target))->id)->work;
}

static inline const PbPlacement *placement_of(const char *target)
{
    return g_hash_table_lookup(node_of(target)->held, sandbox_of(sim_get(target))->id);
}

static inline void lower_ceiling(char *entry)
{
    reply_of(OPERATE(UPDATE_TENANT_NETWORK, UpdateTenantNetworkRequest, "acme",
                     MESSAGE(TenantNetwork, .ceiling = MESSAGE(Ceiling, ONE(allow, entry)))));
}
