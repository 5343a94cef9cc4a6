/* A cluster whose records have gone back to a backup, while its nodes have not. */
#include "tests/unit/core/story.h"

#include "scheduler/core/state.h"
#include "tests/unit/core/guests.h"

static GHashTable *back_up(void)
{
    GHashTable *copy =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    GHashTableIter each;
    void *key, *value;

    sim_settle();
    g_hash_table_iter_init(&each, sim.store);
    while (g_hash_table_iter_next(&each, &key, &value))
        g_hash_table_insert(copy, g_strdup(key), g_bytes_ref(value));
    return copy;
}

static GBytes *as_restored(GBytes *value)
{
    g_autoptr(PbRecord) record = pb_unpack(PB_TYPE(Record), value, NULL);

    core_mark_restored(record, sim_wall_us());
    return pb_pack(record);
}

/* No node has registered yet. */
static void restore(GHashTable *backup)
{
    GHashTableIter each;
    void *key, *value;

    sim_settle();
    g_hash_table_remove_all(sim.store);
    g_hash_table_iter_init(&each, backup);
    while (g_hash_table_iter_next(&each, &key, &value))
        g_hash_table_insert(sim.store, g_strdup(key), as_restored(value));
    sim_fail_over();
    sim_fail_over();
}

static void confirm(void)
{
    assert_no_error(sim_operate(METHOD_CONFIRM_RESTORE, MESSAGE(ConfirmRestoreRequest))->error);
    sim_pass_ms(3000);
}

static void nothing_expires_is_lost_or_is_swept_until_it_is_confirmed(void **state)
{
    struct sim_node *node = sim_add_node(1);

    reply_of(CREATE("brief", .timers = MESSAGE(Timers, LIFETIME(60))));
    sim_add_node(1);
    created("far");
    g_autoptr(GHashTable) backup = back_up();

    restore(backup);
    sim_link(node);
    sim_pass_ms(900000);
    assert_int_equal(state_of("brief"), PB_SANDBOX_STATE_RUNNING);
    assert_int_equal(state_of("far"), PB_SANDBOX_STATE_UNREACHABLE);
    assert_true(node->timers_held && !sim.sweep);
    confirm();
    sim_pass_ms(400000);
    assert_int_equal(state_of("brief"), PB_SANDBOX_STATE_EXPIRED);
    assert_int_equal(state_of("far"), PB_SANDBOX_STATE_LOST);
    assert_true(!node->timers_held && sim.sweep);
}

static void a_later_sandbox_is_adopted_with_its_name_and_without_its_network(void **state)
{
    struct sim_node *node = sim_add_node(4);

    created("box");
    g_autoptr(GHashTable) backup = back_up();

    reply_of(sim_destroy("box"));
    const char *id =
        REPLY(Sandbox,
              CREATE("box", SETTINGS(.network = MESSAGE(NetworkPolicy, PB_NETWORK_MODE_FULL))))
            ->id;

    restore(backup);
    settled(sim_link(node));
    sim_fail_over_and_gather();
    assert_failed(sim_get("box"), CODE_NOT_FOUND, "box");
    sim.key_id = "ada";
    assert_string_equal(sandbox_of(sim_get("box"))->id, id);
    assert_int_equal(state_of("box"), PB_SANDBOX_STATE_RUNNING);
    assert_false(((struct sandbox *)g_hash_table_lookup(sim.core->sandboxes, id))->networked);
}

static void one_that_has_moved_is_adopted_whichever_node_comes_first(void **state)
{
    sim_add_node(1);
    const char *id = created("box")->id;

    sim_add_node(1);
    g_autoptr(GHashTable) backup = back_up();

    OPERATE(DRAIN_NODE, DrainNodeRequest, sim.nodes[0].name);
    sim_pass_ms(3000);
    for (int first = 0; first < 2; first++) {
        restore(backup);
        sim_link(&sim.nodes[first]);
        sim_link(&sim.nodes[!first]);
        sim_pass_ms(3000);
        assert_int_equal(state_of("box"), PB_SANDBOX_STATE_RUNNING);
        assert_true(g_hash_table_contains(sim.nodes[1].held, id));
        assert_string_equal(sandbox_of(sim_get("box"))->node, sim.nodes[1].name);
    }
}

static void a_later_namesake_tenants_sandbox_is_only_spared_until_it_is_confirmed(void **state)
{
    struct sim_node *node = sim_add_node(4);
    const char *earlier = sim_add_tenant("twice");
    g_autoptr(GHashTable) backup = back_up();

    OPERATE(DELETE_TENANT, DeleteTenantRequest, "twice", true);
    sim_pass_ms(2000);
    sim.key_id = sim_add_tenant("twice");
    const char *id = created("theirs")->id;

    restore(backup);
    settled(sim_link(node));
    sim_fail_over_and_gather();
    sim_pass_ms(10000);
    sim.key_id = earlier;
    assert_failed(sim_get(id), CODE_NOT_FOUND, id);
    assert_true(g_hash_table_contains(node->held, id));
    confirm();
    assert_true(node->dropped);
    sim_relink(node);
    sim_settle();
    assert_true(g_hash_table_contains(node->fenced, id));
}

static PbPlacement *held_by(const struct sim_node *node, const char *id)
{
    return g_hash_table_lookup(node->held, id);
}

static void feign(struct sim_node *node, const PbPlacement *real, uint64_t epoch)
{
    PbPlacement *claim = pb_copy(real);

    claim->epoch = epoch;
    guest_place(node, claim);
    g_hash_table_insert(node->held, claim->id, claim);
}

static void a_node_cannot_take_a_sandbox_that_another_runs(void **state)
{
    struct sim_node *honest = sim_add_node(1);
    const char *id = created("box")->id;
    struct sim_node *liar = sim_add_node(1);
    g_autoptr(GHashTable) backup = back_up();

    feign(liar, held_by(honest, id), held_by(honest, id)->epoch + 1);
    for (int first = 0; first < 2; first++) {
        restore(backup);
        settled(sim_link(&sim.nodes[first]));
        settled(sim_link(&sim.nodes[!first]));
        sim_pass_ms(3000);
        assert_string_equal(sandbox_of(sim_get("box"))->node, honest->name);
        assert_non_null(held_by(honest, id));
    }
    guest_idle(honest, id);
    sim_pass_ms(3000);
    sim_relink(liar);
    sim_pass_ms(3000);
    assert_non_null(sandbox_of(sim_get("box"))->stored_at);
    confirm();
}

static void a_node_cannot_revive_a_sandbox_that_the_backup_has_as_lost(void **state)
{
    struct sim_node *gone = sim_add_node(1);
    g_autoptr(PbPlacement) real = pb_copy(held_by(gone, created("box")->id));
    struct sim_node *liar = sim_add_node(1);

    reply_of(OPERATE(REMOVE_NODE, RemoveNodeRequest, gone->name, true));
    sim_pass_ms(3000);
    g_autoptr(GHashTable) backup = back_up();

    feign(liar, real, real->epoch + 1);
    restore(backup);
    settled(sim_link(liar));
    sim_pass_ms(3000);
    assert_int_equal(state_of("box"), PB_SANDBOX_STATE_LOST);
}

static void a_node_cannot_give_its_sandbox_an_epoch_of_the_future(void **state)
{
    struct sim_node *liar = sim_add_node(1);
    const char *id = created("box")->id;
    g_autoptr(GHashTable) backup = back_up();

    held_by(liar, id)->epoch = UINT64_MAX;
    restore(backup);
    settled(sim_link(liar));
    assert_true(((struct sandbox *)g_hash_table_lookup(sim.core->sandboxes, id))->epoch <
                UINT64_MAX);
}

static void a_node_cannot_fill_the_records_with_sandboxes_that_it_made_up(void **state)
{
    struct sim_node *liar = sim_add_node(1);
    g_autofree char *value = g_strnfill(60000, 'x');
    g_autoptr(GHashTable) backup = back_up();
    PbPlacement claim = *held_by(liar, created("box")->id);
    PbSettings settings = *claim.settings;

    settings.env = (PbSettingsEnvEntry *[]){ MESSAGE(SettingsEnvEntry, "LARGE", value) };
    settings.n_env = 1;
    claim.settings = &settings;
    claim.name = "";
    for (unsigned i = 0; i < 600; i++) {
        g_autofree char *id = claim.id = g_strdup_printf("sb-%020x", i);

        feign(liar, &claim, claim.epoch);
    }
    restore(backup);
    settled(sim_link(liar));
    assert_in_range(g_hash_table_size(sim.core->sandboxes), 550, 560);
}

static void one_that_moved_from_a_silent_node_waits_for_the_operator(void **state)
{
    struct sim_node *gone = sim_add_node(2);

    created("box");
    created("other");
    struct sim_node *heir = sim_add_node(2);
    g_autoptr(GHashTable) backup = back_up();

    OPERATE(DRAIN_NODE, DrainNodeRequest, gone->name);
    sim_pass_ms(5000);
    restore(backup);
    sim_link(heir);
    sim_pass_ms(15000);
    assert_int_equal(state_of("box"), PB_SANDBOX_STATE_UNREACHABLE);
    assert_failed(sim_operate(METHOD_CONFIRM_RESTORE, MESSAGE(ConfirmRestoreRequest)),
                  CODE_FAILED_PRECONDITION, "node remove");
    reply_of(OPERATE(REMOVE_NODE, RemoveNodeRequest, gone->name, true));
    confirm();
    assert_int_equal(state_of("box"), PB_SANDBOX_STATE_RUNNING);
    assert_string_equal(sandbox_of(sim_get("other"))->node, heir->name);
}

static void a_node_that_joined_later_has_its_sandboxes_adopted(void **state)
{
    g_autoptr(GHashTable) backup = back_up();
    struct sim_node *node = sim_add_node(2);
    const char *id = created("box")->id;

    restore(backup);
    settled(sim_link(node));
    sim.key_id = "ada";
    assert_int_equal(state_of("box"), PB_SANDBOX_STATE_RUNNING);
    reply_of(sim_destroy("box"));
    assert_false(held_by(node, id) || g_hash_table_contains(node->fenced, id));
}

static void what_no_leader_could_have_placed_is_not_adopted(void **state)
{
    struct sim_node *node = sim_add_node(4);

    sim_set_quotas("acme", 0, 4096);
    g_autoptr(GHashTable) backup = back_up();
    PbPlacement *misnamed = held_by(node, created("box")->id);

    misnamed->name[1] = '\n';
    held_by(node, created("late")->id)->epoch = UINT64_MAX;
    held_by(node, created("large")->id)->settings->memory_mib = 8192;
    created("true");
    restore(backup);
    settled(sim_link(node));
    assert_int_equal(g_hash_table_size(sim.core->sandboxes), 1);
}

static void a_dedicated_node_gains_no_other_tenants_sandbox(void **state)
{
    struct sim_node *shared = sim_add_node(1), *own = sim_add_node(1);

    sim_add_tenant("solo");
    reply_of(OPERATE(UPDATE_NODE, UpdateNodeRequest, own->name,
                     .dedication_case = PB_UPDATE_NODE_REQUEST_DEDICATED_TO,
                     .dedicated_to = "solo"));
    g_autoptr(GHashTable) backup = back_up();
    const PbPlacement *real = held_by(shared, created("box")->id);

    feign(own, real, real->epoch);
    restore(backup);
    settled(sim_link(own));
    assert_int_equal(g_hash_table_size(sim.core->sandboxes), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(nothing_expires_is_lost_or_is_swept_until_it_is_confirmed),
        story(a_later_sandbox_is_adopted_with_its_name_and_without_its_network),
        story(one_that_has_moved_is_adopted_whichever_node_comes_first),
        story(a_later_namesake_tenants_sandbox_is_only_spared_until_it_is_confirmed),
        story(a_node_cannot_take_a_sandbox_that_another_runs),
        story(a_node_cannot_revive_a_sandbox_that_the_backup_has_as_lost),
        story(a_node_cannot_give_its_sandbox_an_epoch_of_the_future),
        story(a_node_cannot_fill_the_records_with_sandboxes_that_it_made_up),
        story(one_that_moved_from_a_silent_node_waits_for_the_operator),
        story(a_node_that_joined_later_has_its_sandboxes_adopted),
        story(what_no_leader_could_have_placed_is_not_adopted),
        story(a_dedicated_node_gains_no_other_tenants_sandbox),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
