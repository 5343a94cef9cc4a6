/* Starting from snapshots, rolling back to them, and forking. */
#include "tests/unit/core/copies.h"

#include "tests/unit/core/orders.h"

#define FROM(template, ...) CREATE("", SETTINGS(template, __VA_ARGS__))
#define REFUSED CODE_FAILED_PRECONDITION

static void add_grant(char *name)
{
    const char *key_id = sim.key_id;

    sim.key_id = "ada";
    reply_of(ASK(ADD_GRANT, AddGrantRequest, name, "value", "openai"));
    sim.key_id = key_id;
}

static void a_restore_inherits_all_and_a_template_only_what_the_guest_is(void **state)
{
    sim_add_node(10);
    add_grant("key");
    reply_of(CREATE("web",
                    SETTINGS(.memory_mib = 256, PAIRS(env, "A=1", "B=1"),
                             .network = ALLOWING("a.test"), ONE(grants, "key")),
                    PAIRS(labels, "team=red"), .timers = MESSAGE(Timers, IDLE(5))));
    *work_of("web") = 3;
    reply_of(SNAP("web", "s"));

    const PbSandbox *whole = REPLY(Sandbox, RESTORE("whole", "s", PAIRS(env, "B=2")));
    assert_int_equal(*work_of("whole"), 3);
    assert_string_equal(whole->settings->env[0]->value, "1");
    assert_string_equal(whole->settings->env[1]->value, "2");
    assert_string_equal(whole->settings->network->allow[0], "a.test");
    assert_int_equal(whole->settings->n_grants + whole->n_labels, 2);
    assert_int_equal(whole->timers->idle_timeout_seconds, 5);
    assert_non_null(placement_of("whole")->network->egress->interception);

    const PbSandbox *bare = sandbox_of(settled(sim_acquire("bare", "", SETTINGS("s"))));
    assert_int_equal(bare->settings->memory_mib, 256);
    assert_int_equal(bare->settings->n_env, 2);
    assert_null(placement_of("bare")->network);
    assert_int_equal(bare->settings->n_grants + bare->n_labels, 0);
    assert_string_equal(sandbox_of(sim_acquire("bare", "", SETTINGS("s")))->id, bare->id);
    assert_failed(sim_acquire("web", "", SETTINGS("s")), REFUSED, "template \"base\", not \"s\"");
    assert_failed(sim_acquire("bare", "", SETTINGS("s", .disk_only = true)), REFUSED,
                  "--disk-only");
}

static void what_a_snapshot_fixes_is_refused_and_never_ignored(void **state)
{
    sim_add_node(10);
    created("plain");
    reply_of(sim_create("hard", SETTINGS(ONE(programs, "sh"))));
    reply_of(SNAP("plain", "s"));
    reply_of(SNAP("hard", "h"));

    assert_failed(FROM("s", .memory_mib = 256), REFUSED, "files alone with --disk-only");
    assert_failed(FROM("s", .cpus = 1.5), REFUSED, "cpus 1, not 1.5");
    assert_failed(FROM("s", .disk_mib = 8192, .disk_only = true), REFUSED, "cannot be changed");
    assert_failed(FROM("s", .hardened = true, .disk_only = true), REFUSED, "no hardening");
    assert_failed(FROM("h", ONE(programs, "cc")), REFUSED, "another list of programs");
    assert_failed(FROM("python", .snapshot = "s"), REFUSED, "rests on template \"base\"");
    assert_failed(FROM("base", .disk_only = true), CODE_INVALID_ARGUMENT, "needs a snapshot");
    assert_true(REPLY(Sandbox, FROM("s", .cpus = 0.5))->settings->cpus == 0.5);
    const PbSandbox *resized = REPLY(Sandbox, FROM("s", .memory_mib = 256, .disk_only = true));
    assert_true(placement_of(resized->id)->saved->disk_only);
    assert_int_equal(resized->settings->memory_mib, 256);

    const PbSettings *hard = REPLY(Sandbox, FROM("h"))->settings;
    assert_true(hard->hardened && hard->n_programs == 1);
    assert_failed(ROLL_BACK("hard", "s"), REFUSED, "no hardening");
    assert_failed(ROLL_BACK("plain", "h"), REFUSED, "taken with hardening");
    reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "acme",
                     .default_settings = SETTINGS(.hardened = true)));
    assert_failed(RESTORE("", "s"), REFUSED, "no hardening");
}

static void a_copy_gets_todays_policy_grants_and_ceiling(void **state)
{
    sim_add_node(10);
    add_grant("key");
    reply_of(sim_create("web", SETTINGS(.network = ALLOWING("old.test"), ONE(grants, "key"))));
    reply_of(SNAP("web", "before"));
    SNAP("web", "during");
    struct sim_call *forking = FORK("web");
    reply_of(ASK(SET_NETWORK, SetNetworkRequest, "web", ALLOWING("new.test")));
    assert_string_equal(
        placement_of(REPLY(ForkSandboxResponse, forking)->ids[0])->settings->network->allow[0],
        "new.test");

    reply_of(sim_destroy("web"));
    lower_ceiling("other.test");
    sim.key_id = "ada";
    reply_of(ASK(REMOVE_GRANT, RemoveGrantRequest, "key"));
    for (char **name = (char *[]){ "before", "during", NULL }; *name; name++) {
        const PbEgress *egress =
            placement_of(REPLY(Sandbox, RESTORE("", *name))->id)->network->egress;

        assert_int_equal(egress->n_allow, 1);
        assert_string_equal(egress->allow[0], "new.test");
        assert_true(egress->capped && !egress->interception);
    }
    assert_failed(RESTORE("", "before", .network = ALLOWING("x.test")), CODE_PERMISSION_DENIED,
                  "x.test");
}

static void a_snapshot_outlives_its_template(void **state)
{
    sim_add_node(10);
    sim_import("tool", "ghcr.io/a/b", "aa");
    reply_of(sim_create("web", SETTINGS("tool")));
    reply_of(SNAP("web", "s"));
    reply_of(sim_destroy("web"));
    reply_of(ASK(DELETE_TEMPLATE, DeleteTemplateRequest, "tool"));
    sim_pass_ms(4000000);
    assert_true(sim_sweep_keeps("acme", "aa"));
    assert_string_equal(REPLY(Sandbox, RESTORE("", "s"))->template_digest, "aa");
}

static void a_rollback_keeps_the_id_takes_a_new_epoch_and_can_fail_safely(void **state)
{
    struct sim_node *node = sim_add_node(10);
    const char *id = created("web")->id;
    uint64_t epoch = placement_of("web")->epoch;

    *work_of("web") = 1;
    reply_of(SNAP("web", "s"));
    *work_of("web") = 2;
    node->failure = CODE_DATA_LOSS;
    assert_failed(settled(ROLL_BACK("", "s")), CODE_DATA_LOSS, "as it was");
    node->failure = CODE_OK;
    assert_int_equal(*work_of("web"), 2);

    assert_string_equal(REPLY(Sandbox, ROLL_BACK("", "s"))->id, id);
    assert_int_equal(*work_of("web"), 1);
    assert_true(placement_of("web")->epoch > epoch && was_forgotten(id));

    created("twin");
    reply_of(ROLL_BACK("twin", "s"));
    assert_int_equal(*work_of("twin"), 1);
    reply_of(sim_create("small", SETTINGS(.memory_mib = 256)));
    assert_failed(ROLL_BACK("small", "s"), REFUSED, "--disk-only");
    reply_of(ROLL_BACK("small", "s", true));
}

static bool is_to_be_stored(const struct sim_node *node)
{
    const action *save = node->inbox.head->data;
    g_autoptr(PbSaveRequest) asked = pb_unpack(PB_TYPE(SaveRequest), save->body, NULL);

    return asked->store;
}

static void copies_stay_on_their_node_and_are_stored_only_if_they_cannot(void **state)
{
    struct sim_node *home = sim_add_node(5);

    reply_of(CREATE("web", PAIRS(labels, "team=red")));
    struct sim_node *other = sim_add_node(10);
    *work_of("web") = 4;
    struct sim_call *call = FORK("web", 3, PAIRS(labels, "try=1"));
    assert_false(is_to_be_stored(home));
    const PbForkSandboxResponse *reply = reply_of(call);
    assert_int_equal(reply->n_ids, 3);
    assert_int_equal(g_hash_table_size(home->held), 4);
    assert_int_equal(*work_of(reply->ids[2]), 4);
    assert_int_equal(sandbox_of(sim_get(reply->ids[2]))->n_labels, 2);

    call = FORK("web", 3);
    assert_true(is_to_be_stored(home));
    reply_of(call);
    assert_int_equal(g_hash_table_size(other->held), 2);
    assert_sandboxes(7);
}

static void a_fork_makes_all_or_none_unless_some_will_do(void **state)
{
    struct sim_node *home = sim_add_node(4);

    created("web");
    assert_failed(FORK("web", 1001), CODE_INVALID_ARGUMENT, "up to 1000");
    assert_failed(FORK("web", 4), CODE_RESOURCE_EXHAUSTED, "only 3 of 4");
    sim_add_node(1);
    assert_failed(settled(FORK("web", 5)), CODE_RESOURCE_EXHAUSTED, "only 4 of 5");
    assert_sandboxes(1);
    home->failure = CODE_INTERNAL;
    assert_failed(settled(FORK("web", 2, true)), CODE_INTERNAL, "no copy was made: n1 cannot");
    home->failure = CODE_OK;

    sim_set_quotas("acme", 3, 0);
    assert_failed(FORK("web", 3), CODE_RESOURCE_EXHAUSTED, "quota on sandboxes");
    const PbForkSandboxResponse *some = REPLY(ForkSandboxResponse, FORK("web", 3, true));
    assert_int_equal(some->n_ids, 2);
    assert_non_null(strstr(some->shortfall, "quota"));
    assert_failed(FORK("web", 1, true), CODE_RESOURCE_EXHAUSTED, "no copy was made");
    assert_sandboxes(3);
}

/* Lets that many things happen, in an order that the dice choose. */
static void run_for(unsigned steps)
{
    while (steps--) {
        int choice = g_rand_int_range(sim.dice, 0, 3);

        if (choice == 0)
            sim_node_act(sim.nodes);
        else if (choice == 1)
            sim_node_answer(sim.nodes);
        else
            sim_commit(1);
    }
}

static void a_hang_up_at_any_step_leaves_no_copy(void **state)
{
    sim_add_node(10);
    created("web");
    for (unsigned steps = 0; steps < 20; steps++) {
        struct sim_call *call = FORK("web", 8);

        run_for(steps);
        sim_cancel(call);
        sim_settle();
        assert_sandboxes(1);
    }
}

static void a_retry_at_any_step_gives_one_set_of_copies_from_one_instant(void **state)
{
    sim_add_node(10);
    created("web");
    sim_pass_ms(1000);
    for (unsigned round = 0; round < 120; round++) {
        struct sim_call *first = FORK("web", 3, PAIRS(labels, "copy=1"));

        run_for(round / 2);
        if (round % 2) {
            sim_land(g_rand_int_range(sim.dice, 0, 3));
            sim_fail_over_and_gather();
        } else {
            sim_unlink_api();
            sim_link_api();
        }
        ++*work_of("web");
        struct sim_call *again = sim_retry(first);
        sim_pass_ms(5000);
        const PbForkSandboxResponse *reply = reply_of(again);

        assert_sandboxes(4);
        assert_int_equal(reply->n_ids, 3);
        for (size_t i = 1; i < reply->n_ids; i++)
            assert_int_equal(*work_of(reply->ids[i]), *work_of(reply->ids[0]));
        reply_of(ASK(DESTROY_SANDBOXES, DestroySandboxesRequest, PAIRS(labels, "copy=1")));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_restore_inherits_all_and_a_template_only_what_the_guest_is),
        story(what_a_snapshot_fixes_is_refused_and_never_ignored),
        story(a_copy_gets_todays_policy_grants_and_ceiling),
        story(a_snapshot_outlives_its_template),
        story(a_rollback_keeps_the_id_takes_a_new_epoch_and_can_fail_safely),
        story(copies_stay_on_their_node_and_are_stored_only_if_they_cannot),
        story(a_fork_makes_all_or_none_unless_some_will_do),
        story(a_hang_up_at_any_step_leaves_no_copy),
        story(a_retry_at_any_step_gives_one_set_of_copies_from_one_instant),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
