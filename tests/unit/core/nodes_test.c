#include "tests/unit/core/story.h"

#define LOST_MS 300000

static PbNodeState node_state(char *name)
{
    return REPLY(Node, OPERATE(GET_NODE, GetNodeRequest, name))->state;
}

/* The first holds the sandbox "web". */
static struct sim_node *fleet_of(int count)
{
    sim_add_node(10);
    created("web");
    while (--count)
        sim_add_node(10);
    return &sim.nodes[0];
}

static void a_silent_node_that_returns_in_time_is_whole(void **state)
{
    struct sim_node *node = fleet_of(3);

    for (int round = 0; round < 2; round++) {
        sim_unlink(node);
        sim_pass_ms(LOST_MS - 1000);
        assert_int_equal(node_state("n1"), PB_NODE_STATE_UNREACHABLE);
        assert_failed(sim_create("web", NULL), CODE_ALREADY_EXISTS, "is taken");
        sim_link(node);
        assert_int_equal(state_of("web"), PB_SANDBOX_STATE_RUNNING);
    }
}

static void a_lost_nodes_names_can_be_taken_and_its_late_copies_are_fenced(void **state)
{
    struct sim_node *node = fleet_of(2);
    const char *id = sandbox_of(sim_get("web"))->id;

    sim_set_quotas("acme", 1, 0);
    sim_unlink(node);
    sim_pass_ms(LOST_MS);
    assert_int_equal(node_state("n1"), PB_NODE_STATE_LOST);
    assert_true(was_forgotten("n1"));
    assert_failed(sim_acquire("web", "", NULL), CODE_FAILED_PRECONDITION, "is lost");
    assert_string_equal(created("web")->node, "n2");

    /* The leader that welcomes it back ends before the node has been told. */
    sim_link(node);
    sim_land(SIZE_MAX);
    sim_fail_over_and_gather();
    sim_settle();
    assert_true(g_hash_table_contains(node->fenced, id));
    assert_int_equal(node_state("n1"), PB_NODE_STATE_READY);
    assert_sandboxes(1);

    /* From then on, what a tenant destroys while it is away is deleted again. */
    reply_of(sim_destroy("web"));
    assert_string_equal(created("next")->node, "n1");
    sim_unlink(node);
    sim_pass_ms(3000);
    reply_of(sim_destroy("next"));
    sim_link(node);
    sim_settle();
    assert_int_equal(g_hash_table_size(node->fenced), 1);
    assert_sandboxes(0);
}

static void a_new_leader_finishes_a_loss_that_was_half_stored(void **state)
{
    sim_unlink(fleet_of(2));
    sim_pass_ms(LOST_MS - 1000);
    sim_advance_ms(1000);
    sim_land(1);
    sim_fail_over();
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_LOST);
}

static void the_clock_restarts_with_each_leader_and_stands_still_in_our_own_outages(void **state)
{
    sim_unlink(fleet_of(2));
    sim_pass_ms(LOST_MS - 1000);
    sim_fail_over();
    sim_link(&sim.nodes[1]);
    sim_pass_ms(LOST_MS - 5000);
    sim_jump_ms(LOST_MS);

    sim_create("", NULL);
    sim_stall();
    assert_true(sim.nodes[1].timers_held);
    sim_advance_ms(LOST_MS);
    assert_int_equal(node_state("n1"), PB_NODE_STATE_UNREACHABLE);
    assert_false(sim.nodes[1].timers_held);
    sim_pass_ms(5000);
    assert_int_equal(node_state("n1"), PB_NODE_STATE_LOST);
}

static void nothing_is_lost_or_idle_while_most_nodes_are_silent(void **state)
{
    sim_unlink(fleet_of(3));
    assert_false(sim.nodes[2].timers_held);
    sim_unlink(&sim.nodes[1]);
    sim_pass_ms(2 * LOST_MS);
    assert_true(sim.nodes[2].timers_held);
    const PbCluster *cluster = reply_of(OPERATE(GET_CLUSTER, GetClusterRequest));
    assert_true(cluster->timers_held);
    assert_int_equal(cluster->nodes_unreachable, 2);
    assert_int_equal(cluster->capacity->memory_mib, 5120);
    assert_string_equal(cluster->leader, "tcp://leader");

    reply_of(OPERATE(REMOVE_NODE, RemoveNodeRequest, "n2"));
    assert_false(sim.nodes[2].timers_held);
    sim_pass_ms(LOST_MS);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_LOST);
}

static void a_clusters_only_node_is_lost_only_when_the_operator_says_so(void **state)
{
    sim_unlink(fleet_of(1));
    sim_pass_ms(2 * LOST_MS);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_UNREACHABLE);
    assert_failed(OPERATE(REMOVE_NODE, RemoveNodeRequest, "n1"), CODE_FAILED_PRECONDITION,
                  "--force");
    reply_of(OPERATE(REMOVE_NODE, RemoveNodeRequest, "n1", true));
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_LOST);
}

static void idle_timers_are_held_while_no_api_server_is_linked(void **state)
{
    struct sim_node *node = fleet_of(1);

    sim_unlink_api();
    assert_true(node->timers_held);
    node->timers_held = false;
    sim_relink(node);
    assert_true(node->timers_held);
    sim_link_api();
    assert_false(node->timers_held);
}

static uint32_t greet(void)
{
    return REPLY(Greeting, ASK(GREET, Nothing))->trust_ms;
}

static void lowering_the_time_does_not_outrun_trust_that_was_given(void **state)
{
    struct sim_node *node = fleet_of(2);

    assert_int_equal(greet(), 30000);
    assert_failed(OPERATE(UPDATE_CLUSTER, ClusterSettings, 0, 5), CODE_INVALID_ARGUMENT, "least 6");
    reply_of(OPERATE(UPDATE_CLUSTER, ClusterSettings, 0, 6));
    for (int way = 0; way < 3; way++) {
        sim_unlink(node);
        sim.api_deaf = way == 0;
        if (way == 1) {
            sim_unlink_api();
            sim_link_api();
        } else if (way == 2) {
            sim_fail_over();
            sim_link(&sim.nodes[1]);
        }
        sim_pass_ms(29000);
        assert_int_equal(node_state("n1"), PB_NODE_STATE_UNREACHABLE);
        sim_link(node);
    }
    assert_int_equal(greet(), 2000);
    sim_pass_ms(2000);
    sim_fail_over();
    sim_link(&sim.nodes[1]);
    sim_pass_ms(6000);
    assert_int_equal(node_state("n1"), PB_NODE_STATE_LOST);
}

static void a_drain_cordons_and_lists_and_destroys_only_if_told(void **state)
{
    fleet_of(1);
    const PbDrainNodeResponse *left = reply_of(OPERATE(DRAIN_NODE, DrainNodeRequest, "n1"));

    assert_int_equal(left->remaining, 1);
    assert_string_equal(left->residents[0]->tenant, "acme");
    sim_fail_over_and_gather();
    assert_failed(sim_create("", NULL), CODE_RESOURCE_EXHAUSTED, "is cordoned");
    assert_int_equal(
        REPLY(DrainNodeResponse, OPERATE(DRAIN_NODE, DrainNodeRequest, "n1", true))->remaining, 0);
    assert_sandboxes(0);
    reply_of(OPERATE(UPDATE_NODE, UpdateNodeRequest, "n1",
                     .cordon_case = PB_UPDATE_NODE_REQUEST_CORDONED));
    created("web");
}

static void a_removed_node_is_fenced_and_shut_out_for_good(void **state)
{
    struct sim_node *node = fleet_of(2);
    struct sim_call *removal = OPERATE(REMOVE_NODE, RemoveNodeRequest, "n1", true);

    sim_pass_ms(2000);
    assert_int_equal(g_hash_table_size(node->fenced), 1);
    assert_true(node->dropped);
    sim_fail_over();
    sim_link(&sim.nodes[1]);
    reply_of(sim_retry(removal));
    assert_failed(sim_link(node), CODE_PERMISSION_DENIED, "has been removed");
    sim_pass_ms(2000);
    assert_true(node->dropped);
    assert_int_equal(REPLY(ListNodesResponse, OPERATE(LIST_NODES, ListNodesRequest))->n_nodes, 1);
    assert_failed(OPERATE(GET_NODE, GetNodeRequest, "n1"), CODE_NOT_FOUND, "no node n1");
}

static void another_key_cannot_speak_as_a_node(void **state)
{
    struct sim_node *node = fleet_of(1);

    sim_fail_over();
    node->fingerprint = "another-key";
    g_hash_table_remove_all(node->held);
    assert_failed(sim_link(node), CODE_PERMISSION_DENIED, "enrolled with another key");
    sim_pass_ms(3000);
    assert_true(node->dropped);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_UNREACHABLE);
}

static void a_sandbox_whose_disk_is_gone_is_lost(void **state)
{
    struct sim_node *node = fleet_of(1);

    sim_report(node, g_hash_table_lookup(node->held, sandbox_of(sim_get("web"))->id),
               PB_SANDBOX_STATE_LOST, false);
    sim_settle();
    assert_int_equal(g_hash_table_size(node->held), 0);
    sim_fail_over_and_gather();
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_LOST);
}

static void a_node_cannot_report_pools_without_end(void **state)
{
    const struct sim_node *node = fleet_of(1);

    for (uint32_t memory_mib = 1; memory_mib <= 300; memory_mib++) {
        PbWarmPool *pool = MESSAGE(WarmPool, "digest", 1, memory_mib, 1);

        reply_of(sim_send(node->link, METHOD_REPORT,
                          MESSAGE(ReportRequest, .n_pools = 1, .pools = &pool)));
    }
    assert_int_equal(REPLY(Node, OPERATE(GET_NODE, GetNodeRequest, "n1"))->warm_guests, 256);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_silent_node_that_returns_in_time_is_whole),
        story(a_lost_nodes_names_can_be_taken_and_its_late_copies_are_fenced),
        story(a_new_leader_finishes_a_loss_that_was_half_stored),
        story(the_clock_restarts_with_each_leader_and_stands_still_in_our_own_outages),
        story(nothing_is_lost_or_idle_while_most_nodes_are_silent),
        story(a_clusters_only_node_is_lost_only_when_the_operator_says_so),
        story(idle_timers_are_held_while_no_api_server_is_linked),
        story(lowering_the_time_does_not_outrun_trust_that_was_given),
        story(a_drain_cordons_and_lists_and_destroys_only_if_told),
        story(a_removed_node_is_fenced_and_shut_out_for_good),
        story(another_key_cannot_speak_as_a_node),
        story(a_sandbox_whose_disk_is_gone_is_lost),
        story(a_node_cannot_report_pools_without_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
