#include "tests/unit/core/story.h"

static void a_create_waits_for_the_record_and_the_node_which_work_at_once(void **state)
{
    struct sim_node *node = sim_add_node(10);

    sim_settle();
    struct sim_call *first = sim_create("first", NULL);

    assert_int_equal(sim.writes.length, 1);
    assert_int_equal(node->inbox.length, 1);
    sim_run_nodes();
    assert_false(first->done);
    sim_commit(1);
    assert_int_equal(sandbox_of(first)->state, PB_SANDBOX_STATE_RUNNING);

    struct sim_call *second = sim_create("second", NULL);
    sim_commit(1);
    assert_false(second->done);
    assert_int_equal(state_of("second"), PB_SANDBOX_STATE_STARTING);
    sim_run_nodes();
    assert_string_equal(sandbox_of(second)->node, "n1");
}

static void concurrent_acquires_of_a_name_make_one_sandbox(void **state)
{
    struct sim_call *calls[20];
    unsigned makers = 0;

    sim_add_node(10);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        calls[i] = sim_acquire("web", "", NULL);
    assert_failed(sim_create("web", NULL), CODE_ALREADY_EXISTS, "the name web is taken");
    sim_settle();
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        assert_string_equal(sandbox_of(calls[i])->id, sandbox_of(calls[0])->id);
        makers += ((PbAcquireResponse *)calls[i]->reply)->created;
    }
    assert_int_equal(makers, 1);
    assert_sandboxes(1);
}

static void a_failed_create_leaves_nothing_and_all_who_waited_hear_why(void **state)
{
    struct sim_node *node = sim_add_node(1);
    struct sim_call *maker = sim_acquire("web", "", NULL), *joiner = sim_acquire("web", "", NULL);

    node->failure = CODE_INTERNAL;
    sim_run_nodes();
    node->failure = CODE_OK;
    sim_settle();
    assert_failed(maker, CODE_INTERNAL, "n1 cannot");
    assert_failed(joiner, CODE_INTERNAL, "n1 cannot");
    assert_sandboxes(0);
    assert_non_null(created("web"));
}

static void a_destroy_deletes_the_record_first_and_waits_for_the_node(void **state)
{
    struct sim_node *node = sim_add_node(1);
    const char *id = created("web")->id;
    struct sim_call *destroy = sim_destroy("web");

    assert_int_equal(node->inbox.length, 0);
    sim_commit(1);
    assert_true(g_hash_table_contains(sim.forgotten, id));
    assert_false(destroy->done);
    sim_run_nodes();
    assert_string_equal(((PbDestroySandboxResponse *)destroy->reply)->id, id);
    assert_sandboxes(0);
    assert_failed(sim_destroy("web"), CODE_NOT_FOUND, "there is no sandbox web");
}

static void a_destroy_while_starting_wins_and_frees_the_room(void **state)
{
    sim_add_node(1);
    struct sim_call *create = sim_create("web", NULL), *destroy = sim_destroy("web");
    struct sim_call *successor = sim_acquire("web", "", NULL);

    sim_settle();
    assert_failed(create, CODE_ABORTED, "destroyed while it was being created");
    assert_string_not_equal(sandbox_of(successor)->id,
                            ((PbDestroySandboxResponse *)destroy->reply)->id);
    assert_sandboxes(1);
}

static void a_removal_that_fails_is_reported_and_tried_again(void **state)
{
    struct sim_node *node = sim_add_node(1);

    created("web");
    node->failure = CODE_INTERNAL;
    assert_failed(settled(sim_destroy("web")), CODE_INTERNAL, "will be asked again");
    node->failure = CODE_OK;
    sim_advance_ms(60000);
    sim_settle();
    assert_sandboxes(0);
}

static void a_silent_nodes_sandboxes_are_unreachable_and_can_be_destroyed(void **state)
{
    struct sim_node *node = sim_add_node(10);

    created("kept");
    created("doomed");
    sim_unlink(node);
    assert_int_equal(state_of("kept"), PB_SANDBOX_STATE_UNREACHABLE);
    assert_failed(sim_acquire("kept", "", NULL), CODE_UNAVAILABLE, "node n1 is not connected");
    assert_non_null(settled(sim_destroy("doomed"))->reply);
    sim_link(node);
    assert_int_equal(state_of("kept"), PB_SANDBOX_STATE_RUNNING);
    /* A deposed leader would never get this commit, and so would remove nothing. */
    assert_int_equal(node->inbox.length, 0);
    sim_settle();
    assert_sandboxes(1);
}

static void a_lost_name_is_an_error_until_it_is_destroyed(void **state)
{
    struct sim_node *node = sim_add_node(1);
    const char *id = created("web")->id;

    sim_wipe(node);
    sim_settle();
    assert_true(g_hash_table_contains(sim.forgotten, id));
    assert_non_null(created("its-room-is-free"));
    assert_non_null(settled(sim_destroy("its-room-is-free"))->reply);
    sim_fail_over();
    sim_link(node);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_LOST);
    assert_failed(settled(sim_acquire("web", "", NULL)), CODE_FAILED_PRECONDITION, "is lost");
    assert_non_null(settled(sim_destroy("web"))->reply);
    assert_string_not_equal(sandbox_of(settled(sim_acquire("web", "", NULL)))->id, id);
}

static void a_crash_half_way_through_a_create_leaks_nothing(void **state)
{
    struct sim_node *node = sim_add_node(10);

    sim_create("only-recorded", NULL);
    sim_commit(SIZE_MAX);
    sim_fail_over();
    sim_link(node);
    sim_settle();
    assert_sandboxes(0);

    sim_create("only-placed", NULL);
    sim_run_nodes();
    sim_fail_over();
    sim_link(node);
    sim_settle();
    assert_sandboxes(0);
}

static void a_node_that_restarts_during_a_place_leaks_nothing(void **state)
{
    struct sim_node *node = sim_add_node(10);
    struct sim_call *done = sim_create("done", NULL), *unseen = sim_create("unseen", NULL);

    sim_node_act(node);
    sim_relink(node);
    assert_failed(settled(done), CODE_UNAVAILABLE, "link broke");
    assert_failed(unseen, CODE_UNAVAILABLE, "link broke");
    assert_sandboxes(0);
}

static void a_late_registration_from_an_old_link_drops_nothing(void **state)
{
    PbRegisterRequest request = PB_INIT(RegisterRequest);
    uint32_t old_link = ++sim.last_link;

    core_step(sim.core, &(struct event){ EVENT_JOINED, .link = old_link, .node = "n1",
                                         .fingerprint = "its-key" });
    struct sim_node *node = sim_add_node(10);
    created("web");
    request.store_id = node->store_id;
    request.address = node->name;
    request.capacity = &node->capacity;
    assert_failed(settled(sim_send(old_link, METHOD_REGISTER_NODE, &request)), CODE_ABORTED,
                  "newer link");
    assert_non_null(settled(sim_send(node->link, METHOD_REGISTER_NODE, &request))->reply);
    assert_sandboxes(1);
}

static void only_its_own_node_ends_an_ephemeral_sandbox(void **state)
{
    struct sim_node *node = sim_add_node(1);
    const PbSandbox *sandbox = sandbox_of(settled(sim_acquire("", "", NULL)));
    const PbPlacement *placement = g_hash_table_lookup(node->held, sandbox->id);
    struct sim_node *other = sim_add_node(0);

    assert_true(placement->ephemeral);
    settled(sim_report(other, placement, PB_SANDBOX_STATE_STOPPED, true));
    assert_int_equal(state_of(sandbox->id), PB_SANDBOX_STATE_RUNNING);

    struct sim_call *report = sim_report(node, placement, PB_SANDBOX_STATE_STOPPED, true);
    struct sim_call *next = sim_acquire("", "", NULL);
    assert_false(report->done);
    assert_non_null(settled(report)->reply);
    assert_string_not_equal(sandbox_of(next)->id, sandbox->id);
    assert_sandboxes(1);
}

static void a_stopped_sandbox_gives_back_its_room_but_not_its_quota(void **state)
{
    struct sim_node *node = sim_add_node(1);
    const char *id = created("web")->id;

    sim_report(node, g_hash_table_lookup(node->held, id), PB_SANDBOX_STATE_STOPPED, false);
    assert_int_equal(sim.writes.length, 0);
    assert_int_equal(sandbox_of(sim_acquire("web", "", NULL))->state, PB_SANDBOX_STATE_STOPPED);
    sim_set_quotas("acme", 1, 0);
    assert_failed(sim_create("", NULL), CODE_RESOURCE_EXHAUSTED, "quota on sandboxes");
    sim_set_quotas("acme", 0, 0);
    created("another");
}

static void while_the_store_is_down_changes_fail_and_reads_go_on(void **state)
{
    sim_add_node(10);
    created("kept");
    struct sim_call *caught = sim_create("caught", NULL);

    sim_run_nodes();
    sim_stall();
    assert_failed(caught, CODE_UNAVAILABLE, "the store is down");
    assert_failed(sim_create("later", NULL), CODE_UNAVAILABLE, "try again");
    assert_failed(sim_acquire("caught", "", NULL), CODE_UNAVAILABLE, "try again");
    assert_failed(sim_destroy("kept"), CODE_UNAVAILABLE, "try again");
    assert_string_equal(sandbox_of(sim_acquire("kept", "", NULL))->name, "kept");
    sim_settle();
    assert_sandboxes(1);
    assert_non_null(created("later"));
}

static void a_new_leader_waits_a_moment_for_its_nodes(void **state)
{
    struct sim_node *node = sim_add_node(10);
    const PbAcquireResponse *before = settled(sim_acquire("web", "", NULL))->reply;

    sim_fail_over();
    struct sim_call *found = sim_acquire("web", "", NULL), *fresh = sim_acquire("new", "", NULL);
    struct sim_call *list = sim_list(0, "");
    sim_advance_ms(100);
    assert_false(found->done || fresh->done || list->done);
    sim_link(node);
    assert_string_equal(sandbox_of(found)->id, before->sandbox->id);
    assert_true(((PbAcquireResponse *)settled(fresh)->reply)->epoch > before->epoch);

    sim_fail_over();
    fresh = sim_create("", NULL);
    sim_advance_ms(5000);
    assert_failed(fresh, CODE_UNAVAILABLE, "check that paddock-node is running");
}

static void expired_records_are_bounded_and_those_with_names_are_kept_longest(void **state)
{
    g_autofree char *value = g_strnfill(60000, 'x');
    g_autofree char *pair = g_strconcat("A=", value, NULL);
    PbSettings *heavy = SETTINGS(PAIRS(env, pair));
    PbTimers *brief = MESSAGE(Timers, LIFETIME(1));

    sim_add_node(100);
    reply_of(CREATE("web", .timers = brief));
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 90; i++)
            CREATE(.settings = heavy, .timers = brief);
        sim_pass_ms(3000);
        sim_fail_over_and_gather();
    }
    assert_in_range(g_hash_table_size(sim.records), 270, 280);
    assert_failed(sim_acquire("web", "", NULL), CODE_FAILED_PRECONDITION, "has expired");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_create_waits_for_the_record_and_the_node_which_work_at_once),
        story(concurrent_acquires_of_a_name_make_one_sandbox),
        story(a_failed_create_leaves_nothing_and_all_who_waited_hear_why),
        story(a_destroy_deletes_the_record_first_and_waits_for_the_node),
        story(a_destroy_while_starting_wins_and_frees_the_room),
        story(a_removal_that_fails_is_reported_and_tried_again),
        story(a_silent_nodes_sandboxes_are_unreachable_and_can_be_destroyed),
        story(a_lost_name_is_an_error_until_it_is_destroyed),
        story(a_crash_half_way_through_a_create_leaks_nothing),
        story(a_node_that_restarts_during_a_place_leaks_nothing),
        story(a_late_registration_from_an_old_link_drops_nothing),
        story(only_its_own_node_ends_an_ephemeral_sandbox),
        story(a_stopped_sandbox_gives_back_its_room_but_not_its_quota),
        story(while_the_store_is_down_changes_fail_and_reads_go_on),
        story(a_new_leader_waits_a_moment_for_its_nodes),
        story(expired_records_are_bounded_and_those_with_names_are_kept_longest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
