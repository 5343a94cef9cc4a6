/* What the core's stories are told with. */
#pragma once

#include "tests/unit/core/sim.h"

static inline int story_begin(void **state)
{
    sim_begin(1);
    return 0;
}

static inline int story_end(void **state)
{
    sim_end();
    return 0;
}

#define story(test) cmocka_unit_test_setup_teardown(test, story_begin, story_end)

#define assert_failed(call, code, part) assert_error(&(call)->error, code, part)

static inline struct sim_call *settled(struct sim_call *call)
{
    sim_settle();
    assert_true(call->done);
    return call;
}

/* Settles a call that must succeed. */
static inline void *reply_of(struct sim_call *call)
{
    assert_no_error(settled(call)->error);
    return call->reply;
}

#define REPLY(Type, call) ((const Pb##Type *)reply_of(call))

static inline bool was_forgotten(const char *name)
{
    return g_hash_table_contains(sim.forgotten, name);
}

static inline const PbSandbox *created(const char *name)
{
    return sandbox_of(settled(sim_create(name, NULL)));
}

static inline PbSandboxState state_of(const char *target)
{
    return sandbox_of(sim_get(target))->state;
}

/* That there are so many records, and that the nodes hold as many sandboxes. */
static inline void assert_sandboxes(unsigned count)
{

    unsigned held = 0;

    for (size_t i = 0; i < sim.node_count; i++)
        held += g_hash_table_size(sim.nodes[i].held);
    assert_int_equal(g_hash_table_size(sim.records), count);
    assert_int_equal(held, count);
}
