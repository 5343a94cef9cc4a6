/* Pausing, resuming, moving and coming back from a loss. */
#include "common/base/process_id.h"
#include "tests/unit/core/copies.h"
#include "tests/unit/core/orders.h"

#define LOST_MS 301000
#define DAY_MS ((int64_t)24 * 3600 * 1000)

#define PAUSE(name) ASK(PAUSE_SANDBOX, PauseSandboxRequest, name)
#define RESUME(...) ASK(RESUME_SANDBOX, ResumeSandboxRequest, __VA_ARGS__)
#define RUN(name, ...) ASK(ACQUIRE, AcquireRequest, name, .create = true, __VA_ARGS__)
#define DRAIN(name) REPLY(DrainNodeResponse, OPERATE(DRAIN_NODE, DrainNodeRequest, name))

static struct sim_node *const n1 = &sim.nodes[0], *const n2 = &sim.nodes[1];

/* On n1, with that much work done. Then n2 joins, and n3, which is cordoned. */
static char *worked_in(unsigned work)
{
    sim_add_node(1);
    char *id = created("web")->id;

    guest_on(n1, id)->work = work;
    sim_add_node(1);
    sim_add_node(1);
    reply_of(OPERATE(UPDATE_NODE, UpdateNodeRequest, "n3",
                     .cordon_case = PB_UPDATE_NODE_REQUEST_CORDONED, .cordoned = true));
    return id;
}

static void assert_runs_on(struct sim_node *node, const char *id, unsigned work)
{
    assert_string_equal(sandbox_of(sim_get(id))->node, node->name);
    assert_int_equal(state_of(id), PB_SANDBOX_STATE_RUNNING);
    assert_int_equal(guest_on(node, id)->work, work);
    assert_sandboxes(g_hash_table_size(sim.records));
}

static void a_pause_frees_the_node_and_a_resume_prefers_it(void **state)
{
    char *id = worked_in(7);
    const PbSandbox *paused = reply_of(PAUSE("web"));

    assert_int_equal(paused->state, PB_SANDBOX_STATE_PAUSED);
    assert_int_equal(paused->expires_at->seconds - paused->stored_at->seconds, 30 * DAY_MS / 1000);
    assert_int_equal(core_stats(sim.core).used_memory_mib, 0);
    const PbTenant *tenant = reply_of(ASK(GET_TENANT, GetTenantRequest));
    assert_int_equal(tenant->holdings->memory_mib, 512);
    assert_int_equal(tenant->stored_bytes, 1 << 20);
    reply_of(PAUSE("web"));
    /* To look at it does not wake it. */
    assert_int_equal(sandbox_of(settled(ASK(ACQUIRE, AcquireRequest, "web")))->state,
                     PB_SANDBOX_STATE_PAUSED);
    sim_fail_over_and_gather();
    assert_null(REPLY(Sandbox, RESUME("web"))->expires_at);
    assert_runs_on(n1, id, 7);
    reply_of(sim_destroy("web"));
    assert_int_equal(REPLY(Tenant, ASK(GET_TENANT, GetTenantRequest))->stored_bytes, 0);
}

static void it_resumes_elsewhere_if_its_node_is_full_or_silent(void **state)
{
    char *id = worked_in(7);

    reply_of(PAUSE("web"));
    sim_unlink(n2);
    created("other");
    assert_failed(settled(RUN("web")), CODE_RESOURCE_EXHAUSTED, "full");
    struct sim_call *patient = RUN("web", .wait_seconds = 60);
    sim_link(n2);
    sim_pass_ms(1000);
    reply_of(patient);
    assert_runs_on(n2, id, 7);

    reply_of(PAUSE("web"));
    reply_of(sim_destroy("other"));
    sim_unlink(n2);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_PAUSED);
    assert_null(sandbox_of(settled(RUN("web")))->recovery);
    sim_link(n2);
    sim_settle();
    assert_runs_on(n1, id, 7);
}

static void an_idle_pause_is_stored_unless_its_node_wakes_it_first(void **state)
{
    char *id = worked_in(1);
    uint64_t epoch = REPLY(AcquireResponse, RUN("web"))->epoch;

    guest_idle(n1, id);
    sim_advance_ms(100);
    assert_null(sandbox_of(sim_get("web"))->stored_at);
    guest_use(n1, id, epoch)->work++;
    sim_pass_ms(1000);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_RUNNING);

    n1->failure = CODE_UNAVAILABLE;
    guest_idle(n1, id);
    sim_pass_ms(1000);
    sim_unlink(n1);
    assert_failed(settled(RUN("web")), CODE_UNAVAILABLE, "unreachable");
    n1->failure = CODE_OK;
    sim_link(n1);
    sim_pass_ms(11000);
    assert_non_null(sandbox_of(sim_get("web"))->stored_at);
    assert_null(guest_use(n1, id, epoch));
    sim_pass_ms(121000);
    g_autofree char *digest = g_strconcat("2 of ", id, NULL);
    assert_true(sim_sweep_keeps("acme", digest));
    reply_of(RUN("web"));
    assert_runs_on(n1, id, 2);
}

static void a_failing_store_leaves_it_running(void **state)
{
    char *id = worked_in(3);

    n1->failure = CODE_RESOURCE_EXHAUSTED;
    assert_failed(settled(PAUSE("web")), CODE_RESOURCE_EXHAUSTED, "is as it was");
    assert_runs_on(n1, id, 3);
}

static void memory_that_no_node_can_load_leaves_the_files(void **state)
{
    char *id = worked_in(3);

    reply_of(PAUSE("web"));
    for (struct sim_node *node = n1; node < n1 + 3; node++) {
        node->machine.qemu = "11.0";
        sim_relink(node);
    }
    assert_failed(settled(RUN("web")), CODE_FAILED_PRECONDITION, "QEMU 10.0");
    assert_failed(settled(RESUME("web")), CODE_FAILED_PRECONDITION, "--disk-only");
    reply_of(RESUME("web", true));
    assert_runs_on(n1, id, 3);

    reply_of(PAUSE("web"));
    n1->machine.cpu = "another";
    sim_relink(n1);
    reply_of(RESUME("web"));
    assert_runs_on(n2, id, 3);
}

static void a_drain_moves_it_and_its_processes_follow(void **state)
{
    char *id = worked_in(5);
    g_autofree char *process = process_id_new("n1", id);
    g_autofree char *tag = process_id_sandbox_tag(process);

    DRAIN("n1");
    assert_int_equal(DRAIN("n1")->remaining, 0);
    assert_runs_on(n2, id, 5);
    assert_true(was_forgotten(id));
    struct sim_call *found =
        ASK(ACQUIRE, AcquireRequest, .keeper_case = PB_ACQUIRE_REQUEST_NODE_TAG,
            .node_tag = node_tag_of("n1"), .sandbox_tag = tag);
    assert_string_equal(REPLY(AcquireResponse, found)->node_address, "n2");
    assert_non_null(REPLY(AcquireResponse, found)->viewer);

    assert_non_null(strstr(DRAIN("n2")->residents[0]->problem, "cordoned"));
    assert_runs_on(n2, id, 5);
    /* A paused one needs no room, and is no longer the node's to destroy. */
    reply_of(PAUSE("web"));
    assert_int_equal(DRAIN("n2")->remaining, 0);
    reply_of(OPERATE(DRAIN_NODE, DrainNodeRequest, "n2", true));
    assert_string_equal(sandbox_of(sim_get("web"))->node, "");
    reply_of(RUN("web"));
    assert_runs_on(n2, id, 5);
}

static void a_failed_move_leaves_it_running_where_it_was(void **state)
{
    char *id = worked_in(5);

    n2->failure = CODE_DATA_LOSS;
    DRAIN("n1");
    assert_string_equal(DRAIN("n1")->residents[0]->problem, "n2 cannot");
    assert_runs_on(n1, id, 5);
}

static void the_next_leader_wakes_one_whose_move_was_cut_off(void **state)
{
    char *id = worked_in(5);

    sim.key_id = "bob";
    ASK(DRAIN_NODE, DrainNodeRequest, "n1");
    sim.key_id = "alice";
    sim_commit(SIZE_MAX);
    while (sim_node_act(n1)) {
    }
    assert_true(guest_on(n1, id)->sealed);
    sim_fail_over_and_gather();
    sim_pass_ms(5000);
    assert_runs_on(n2, id, 5);
}

static void after_a_loss_it_comes_back_and_one_caller_is_told(void **state)
{
    char *id = worked_in(1);
    int64_t paused_at = REPLY(Sandbox, PAUSE("web"))->stored_at->seconds;

    reply_of(RESUME("web"));
    guest_on(n1, id)->work = 2;
    sim_unlink(n1);
    assert_failed(settled(RUN("web")), CODE_UNAVAILABLE, "unreachable");
    sim_pass_ms(LOST_MS);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_PAUSED);
    assert_failed(settled(ASK(ACQUIRE, AcquireRequest, "web")), CODE_FAILED_PRECONDITION,
                  "has gone back");
    assert_failed(settled(SNAP("web", "s")), CODE_FAILED_PRECONDITION, "has gone back");
    assert_failed(settled(FORK("web")), CODE_FAILED_PRECONDITION, "has gone back");
    const PbRecovery *told = sandbox_of(settled(RUN("web")))->recovery;
    assert_true(told->news);
    assert_int_equal(told->saved_at->seconds, paused_at);
    assert_false(sandbox_of(settled(RUN("web")))->recovery->news);
    sim_link(n1);
    sim_settle();
    assert_true(g_hash_table_contains(n1->fenced, id));
    assert_runs_on(n2, id, 1);
}

static void a_loss_does_not_bring_back_what_a_rollback_dropped(void **state)
{
    char *id = worked_in(1);

    reply_of(SNAP("web", "good"));
    sim_pass_ms(1000);
    guest_on(n1, id)->work = 2;
    reply_of(SNAP("web", "bad"));
    reply_of(ROLL_BACK("", "good"));
    sim_unlink(n1);
    sim_pass_ms(LOST_MS);
    reply_of(RUN("web"));
    assert_int_equal(guest_on(n2, id)->work, 1);

    guest_on(n2, id)->work = 3;
    reply_of(SNAP("web", "later"));
    sim_link(n1);
    sim_unlink(n2);
    sim_pass_ms(LOST_MS);
    reply_of(RUN("web"));
    assert_int_equal(guest_on(n1, id)->work, 3);
}

/* As a restore does, in a cluster whose nodes have kept running. */
static void restore_from(GHashTable *backup)
{
    GHashTableIter each;
    void *key, *value;

    g_hash_table_iter_init(&each, backup);
    while (g_hash_table_iter_next(&each, &key, &value)) {
        g_autoptr(PbRecord) record = pb_unpack(PB_TYPE(Record), value, NULL);

        if (record->kind_case == PB_RECORD_SANDBOX)
            core_doubt_pause(record->sandbox, sim_wall_us());
        if (record->kind_case == PB_RECORD_NODE)
            record->node->restored = record->node->fencing = true;
        g_hash_table_insert(sim.store, g_strdup(key), pb_pack(record));
    }
    sim_fail_over();
    sim_fail_over_and_gather();
    sim_settle();
}

static void back_up(void *key, void *value, void *backup)
{
    g_hash_table_insert(backup, g_strdup(key), g_bytes_ref(value));
}

static void a_backups_pause_is_believed_only_if_its_node_agrees(void **state)
{
    g_autoptr(GHashTable) backup =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    char *id = worked_in(1);

    reply_of(PAUSE("web"));
    g_hash_table_foreach(sim.store, back_up, backup);
    restore_from(backup);
    assert_null(sandbox_of(settled(RUN("web")))->recovery);
    guest_on(n1, id)->work = 2;
    restore_from(backup);
    assert_null(sandbox_of(settled(RUN("web")))->recovery);
    assert_runs_on(n1, id, 2);

    DRAIN("n1");
    restore_from(backup);
    assert_true(sandbox_of(settled(RUN("web")))->recovery->news);
    assert_true(g_hash_table_contains(n2->fenced, id));
    assert_runs_on(n1, id, 1);
}

static void a_pause_that_was_never_stored_is_lost_with_its_node(void **state)
{
    guest_idle(n1, worked_in(1));
    sim_unlink(n1);
    sim_pass_ms(LOST_MS);
    assert_failed(settled(RUN("web")), CODE_FAILED_PRECONDITION, "is lost");
}

static void a_destroy_ends_it_at_each_step_of_a_pause_and_a_resume(void **state)
{
    sim_add_node(1);
    for (int steps = 0; steps < 12; steps++) {
        created("web");
        struct sim_call *calls[] = { PAUSE("web"), RESUME("web") };

        for (int i = 0; i < steps; i++)
            (void)(sim_node_act(n1) || sim_node_answer(n1) || sim_commit(SIZE_MAX));
        reply_of(sim_destroy("web"));
        assert_true(calls[0]->done && calls[1]->done);
        assert_sandboxes(0);
        assert_int_equal(REPLY(Tenant, ASK(GET_TENANT, GetTenantRequest))->holdings->sandboxes, 0);
    }
}

static void the_tenant_says_how_long_a_pause_is_kept(void **state)
{
    worked_in(1);
    reply_of(PAUSE("web"));
    sim_jump_ms(29 * DAY_MS);
    sim_settle();
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_PAUSED);
    reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "acme",
                     .keeping_paused_case = PB_UPDATE_TENANT_REQUEST_KEEP_PAUSED_SECONDS));
    sim_fail_over_and_gather();
    sim_jump_ms(400 * DAY_MS);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_PAUSED);
    reply_of(OPERATE(UPDATE_TENANT, UpdateTenantRequest, "acme",
                     .keeping_paused_case = PB_UPDATE_TENANT_REQUEST_KEEP_PAUSED_SECONDS,
                     .keep_paused_seconds = 60));
    sim_pass_ms(1000);
    assert_failed(settled(RUN("web")), CODE_FAILED_PRECONDITION, "paused for longer");
    assert_int_equal(REPLY(Tenant, ASK(GET_TENANT, GetTenantRequest))->stored_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_pause_frees_the_node_and_a_resume_prefers_it),
        story(it_resumes_elsewhere_if_its_node_is_full_or_silent),
        story(an_idle_pause_is_stored_unless_its_node_wakes_it_first),
        story(a_failing_store_leaves_it_running),
        story(memory_that_no_node_can_load_leaves_the_files),
        story(a_drain_moves_it_and_its_processes_follow),
        story(a_failed_move_leaves_it_running_where_it_was),
        story(the_next_leader_wakes_one_whose_move_was_cut_off),
        story(after_a_loss_it_comes_back_and_one_caller_is_told),
        story(a_loss_does_not_bring_back_what_a_rollback_dropped),
        story(a_backups_pause_is_believed_only_if_its_node_agrees),
        story(a_pause_that_was_never_stored_is_lost_with_its_node),
        story(a_destroy_ends_it_at_each_step_of_a_pause_and_a_resume),
        story(the_tenant_says_how_long_a_pause_is_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
