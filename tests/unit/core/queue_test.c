#include "tests/unit/core/story.h"

static struct sim_call *wait_for(uint32_t memory_mib, double seconds)
{
    return CREATE(.settings = SETTINGS(.memory_mib = memory_mib), .wait_seconds = seconds);
}

static void destroy_as(const char *key_id, const char *target)
{
    const char *was = sim.key_id;

    sim.key_id = key_id;
    reply_of(sim_destroy(target));
    sim.key_id = was;
}

static void a_create_waits_for_room_or_quota_until_its_deadline(void **state)
{
    sim_add_node(1);
    created("first");
    struct sim_call *patient = wait_for(512, 60), *hasty = wait_for(512, 2);

    sim_pass_ms(3000);
    assert_failed(hasty, CODE_RESOURCE_EXHAUSTED, "after waiting 2.0 s, the cluster is full");
    assert_int_equal(REPLY(Cluster, OPERATE(GET_CLUSTER, GetClusterRequest))->waiting, 1);
    sim_set_quotas("acme", 1, 0);
    sim_add_node(1);
    sim_settle();
    assert_false(patient->done);
    sim_set_quotas("acme", 2, 0);
    assert_string_equal(sandbox_of(patient)->node, "n2");
}

static void what_waiting_cannot_mend_fails_at_once(void **state)
{
    sim_add_node(4);
    sim_set_quotas("acme", 0, 1024);
    assert_failed(wait_for(2048, 60), CODE_RESOURCE_EXHAUSTED, "ask for less");
    assert_failed(CREATE(.settings = SETTINGS("absent"), .wait_seconds = 60), CODE_NOT_FOUND,
                  "no template");
    assert_failed(wait_for(512, 3601), CODE_INVALID_ARGUMENT, "0 to 3600");
    assert_failed(wait_for(512, -1), CODE_INVALID_ARGUMENT, "0 to 3600");
}

static void one_tenants_burst_takes_turns_with_anothers_creates(void **state)
{
    struct sim_call *burst[100], *few[3];

    sim_add_node(1);
    const char *last = created("")->id, *its_key = "alice";
    for (size_t i = 0; i < G_N_ELEMENTS(burst); i++)
        burst[i] = wait_for(512, 60);
    sim.key_id = "oscar";
    for (size_t i = 0; i < G_N_ELEMENTS(few); i++)
        few[i] = wait_for(512, 60);
    for (size_t turn = 0; turn < 2 * G_N_ELEMENTS(few); turn++) {
        destroy_as(its_key, last);
        last = sandbox_of((turn % 2 ? few : burst)[turn / 2])->id;
        its_key = turn % 2 ? "oscar" : "alice";
    }
    assert_int_equal(core_stats(sim.core).waiting, 97);
}

static void a_long_queue_shares_new_room_evenly_and_is_not_jumped(void **state)
{
    enum {
        TENANTS = 50
    };
    const char *keys[TENANTS];

    sim_add_node(1);
    created("");
    for (int i = 0; i < TENANTS; i++) {
        g_autofree char *name = g_strdup_printf("t%d", i);

        sim.key_id = keys[i] = sim_add_tenant(name);
        for (int j = 0; j < 5; j++)
            wait_for(512, 60);
    }
    sim_pass_ms(100);
    sim_add_node(2 * TENANTS);
    struct sim_call *jumper = sim_create("", NULL);
    sim_pass_ms(100);
    assert_failed(jumper, CODE_RESOURCE_EXHAUSTED, "is full");
    for (int i = 0; i < TENANTS; i++) {
        sim.key_id = keys[i];
        assert_int_equal(REPLY(Tenant, ASK(GET_TENANT, GetTenantRequest, ""))->holdings->sandboxes,
                         2);
    }
}

static void room_is_saved_up_for_a_large_create_but_only_on_one_node(void **state)
{
    sim_add_node(2);
    created("a");
    created("b");
    struct sim_call *large = wait_for(1024, 60);

    sim.key_id = "oscar";
    destroy_as("alice", "a");
    assert_failed(sim_create("", NULL), CODE_RESOURCE_EXHAUSTED, "being saved");
    struct sim_call *small = wait_for(512, 60);
    sim_add_node(1);
    assert_string_equal(REPLY(Sandbox, small)->node, "n2");
    destroy_as("alice", "b");
    assert_string_equal(sandbox_of(large)->node, "n1");
}

/* Two small jobs of 20 s overlap without end, so that room for the large one is never free. */
static void assert_large_outlasts_a_stream_of_small(void)
{
    struct sim_call *running[2] = { settled(sim_create("", NULL)) };
    int started[2] = { 0 }, finished = 0;

    sim_pass_ms(10000);
    running[1] = settled(sim_create("", NULL));
    started[1] = 10;
    struct sim_call *large = wait_for(1024, 3600);
    for (int second = 10; !large->done; second++) {
        for (int i = 0; i < 2; i++) {
            if (!running[i]->done) {
                started[i] = second;
            } else if (second - started[i] >= 20) {
                struct sim_call *ended = running[i];

                running[i] = wait_for(512, 3600);
                reply_of(sim_destroy(sandbox_of(ended)->id));
                started[i] = second;
                finished++;
            }
        }
        sim_pass_ms(1000);
    }
    reply_of(large);
    assert_in_range(finished, 2, 10);
}

static void a_large_create_does_not_starve_for_room(void **state)
{
    sim_add_node(2);
    assert_large_outlasts_a_stream_of_small();
}

static void a_large_create_does_not_starve_for_quota(void **state)
{
    sim_add_node(100);
    sim_set_quotas("acme", 0, 1024);
    assert_large_outlasts_a_stream_of_small();
}

static void a_large_create_that_never_fits_lets_small_ones_pass(void **state)
{
    sim_add_node(2);
    created("lasting");
    struct sim_call *large = wait_for(1024, 3600), *small = wait_for(512, 3600);

    assert_false(small->done);
    sim_pass_ms(6000);
    reply_of(small);
    assert_false(large->done);
}

static void a_caller_who_has_gone_gets_no_sandbox(void **state)
{
    sim_add_node(1);
    created("first");
    wait_for(512, 60);
    sim_unlink_api();
    sim_link_api();
    sim_cancel(wait_for(512, 60));
    sim.deadline_ms = sim.now_ms + 1000;
    struct sim_call *late = wait_for(512, 60);
    sim.deadline_ms = 0;
    sim_pass_ms(900);
    assert_failed(late, CODE_RESOURCE_EXHAUSTED, "after waiting");
    reply_of(sim_destroy("first"));
    sim_cancel(sim_acquire("", "", NULL));
    sim_pass_ms(1000);
    assert_sandboxes(0);
}

static void a_tenants_queue_is_bounded_and_anothers_is_not_affected(void **state)
{
    sim_add_node(1);
    created("");
    for (int i = 0; i < 1000; i++)
        assert_false(wait_for(512, 60)->done);
    assert_failed(wait_for(512, 60), CODE_RESOURCE_EXHAUSTED, "1000 of this tenant's creates");
    sim.key_id = "oscar";
    assert_false(wait_for(512, 60)->done);
}

static void those_who_wait_for_one_name_share_its_sandbox(void **state)
{
    sim_add_node(1);
    created("first");
    struct sim_call *maker = ASK(ACQUIRE, AcquireRequest, "web", .create = true, .wait_seconds = 9);
    wait_for(512, 60);
    struct sim_call *sharer =
        ASK(ACQUIRE, AcquireRequest, "web", .create = true, .wait_seconds = 9);

    reply_of(sim_destroy("first"));
    assert_string_equal(sandbox_of(sharer)->id, sandbox_of(maker)->id);
}

static void a_create_that_the_nodes_refuse_goes_on_waiting_without_haste(void **state)
{
    struct sim_node *node = sim_add_node(10);

    node->failure = CODE_RESOURCE_EXHAUSTED;
    struct sim_call *call = wait_for(512, 60);
    sim_pass_ms(10000);
    assert_in_range(node->places, 2, 6);
    node->failure = CODE_OK;
    sim_pass_ms(3000);
    reply_of(call);
    assert_sandboxes(1);
}

static void heavy_waiters_are_tried_once_a_tick_and_are_still_served(void **state)
{
    g_autofree char *value = g_strnfill(60000, 'x');
    g_autofree char *pair = g_strconcat("A=", value, NULL);
    struct sim_node *node = sim_add_node(1);

    created("first");
    struct sim_call *heavy = CREATE(.settings = SETTINGS(PAIRS(env, pair)), .wait_seconds = 60);
    sim_pass_ms(100);
    reply_of(sim_destroy("first"));
    assert_int_equal(node->places, 1);
    sim_pass_ms(100);
    assert_int_equal(REPLY(Sandbox, heavy)->state, PB_SANDBOX_STATE_RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_create_waits_for_room_or_quota_until_its_deadline),
        story(what_waiting_cannot_mend_fails_at_once),
        story(one_tenants_burst_takes_turns_with_anothers_creates),
        story(a_long_queue_shares_new_room_evenly_and_is_not_jumped),
        story(room_is_saved_up_for_a_large_create_but_only_on_one_node),
        story(a_large_create_does_not_starve_for_room),
        story(a_large_create_does_not_starve_for_quota),
        story(a_large_create_that_never_fits_lets_small_ones_pass),
        story(a_caller_who_has_gone_gets_no_sandbox),
        story(a_tenants_queue_is_bounded_and_anothers_is_not_affected),
        story(those_who_wait_for_one_name_share_its_sandbox),
        story(a_create_that_the_nodes_refuse_goes_on_waiting_without_haste),
        story(heavy_waiters_are_tried_once_a_tick_and_are_still_served),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
