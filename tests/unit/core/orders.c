#include "tests/unit/core/orders.h"

#include "common/pki/space.h"
#include "scheduler/core/secrets.h"
#include "scheduler/core/state.h"

unsigned sim_orders(void)
{
    unsigned count = 0;

    for (size_t i = 0; i < sim.node_count; i++)
        count += sim.nodes[i].orders.length;
    return count;
}

struct sim_node *sim_maker(void)
{
    struct sim_node *node = sim.nodes;

    assert_int_not_equal(sim_orders(), 0);
    while (!node->orders.length)
        node++;
    return node;
}

void *sim_order(enum method_id method)
{
    const action *order = g_queue_peek_head(&sim_maker()->orders);

    assert_int_equal(order->method, method);
    return pb_unpack(methods[method].request, order->body, NULL);
}

void sim_made(const char *digest, enum code failure)
{
    struct sim_node *node = sim_maker();
    action *order = g_queue_pop_head(&node->orders);

    g_bytes_unref(order->body);
    order->body = pb_pack(MESSAGE(TemplateInfo, .digest = (char *)digest, .size = 1000));
    if (failure)
        fail(&order->error, failure, "%s cannot", node->name);
    g_queue_push_tail(&node->answers, order);
    sim_settle();
}

void sim_import(char *name, char *image, const char *digest)
{
    assert_no_error(IMPORT(image, name)->error);
    sim_made(digest, CODE_OK);
}

bool sim_sweep_keeps(const char *tenant, const char *digest)
{
    g_autoptr(PbSavedKeys) keys =
        saved_keys(sim.core, g_hash_table_lookup(sim.core->tenants, tenant));
    struct space space;

    assert_true(sim.sweep && space_open(&space, keys, false, NULL));
    assert_string_equal(sim.sweep->cluster, space.cluster.text);
    stored_name name = space_root(&space, digest);
    for (size_t i = 0; i < sim.sweep->n_spaces; i++)
        for (size_t j = 0; j < sim.sweep->spaces[i]->n_roots; j++)
            if (g_str_equal(sim.sweep->spaces[i]->space, space.name.text) &&
                sim.sweep->spaces[i]->roots[j] == name_start(&name))
                return true;
    return false;
}
