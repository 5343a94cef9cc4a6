#include "tests/unit/core/copies.h"
#include "tests/unit/core/orders.h"

#define MOUNTS(...)                                                                                \
    SETTINGS(.n_volumes = G_N_ELEMENTS(((PbVolumeMount *[]){ __VA_ARGS__ })),                      \
             .volumes = ((PbVolumeMount *[]){ __VA_ARGS__ }))
#define AT(...) MESSAGE(VolumeMount, __VA_ARGS__)
#define WRITING MOUNTS(AT("data", "/data"))
#define COPYING MOUNTS(AT("data", "/data", true))

/* A placement, as its node remembers it. */
struct seat {
    struct sim_node *node;
    char *id;
    uint64_t epoch;
};

static struct seat seat_of(struct sim_call *create)
{
    char *id = sandbox_of(settled(create))->id;

    for (struct sim_node *node = sim.nodes;; node++) {
        const PbPlacement *held = g_hash_table_lookup(node->held, id);

        if (held)
            return (struct seat){ node, id, held->epoch };
    }
}

static const PbVolumeStart *start_at(struct seat at)
{
    return *REPLY(VolumeStarts, sim_send(at.node->link, METHOD_OPEN_VOLUMES,
                                         MESSAGE(OpenVolumesRequest, at.id, at.epoch)))
                ->starts;
}

static struct seat writer(const char *name)
{
    struct seat at = seat_of(sim_create(name, WRITING));

    start_at(at);
    return at;
}

static struct sim_call *commit(struct seat at, char *digest, bool last)
{
    PbVolumeChange *change = MESSAGE(VolumeChange, "data", MESSAGE(SavedState, digest, 1, 5000));

    return sim_send(at.node->link, METHOD_COMMIT_VOLUMES,
                    MESSAGE(VolumeCommit, at.id, at.epoch, last, 1, &change));
}

static bool may_commit(struct seat at, bool last)
{
    return REPLY(CommitPermit, sim_send(at.node->link, METHOD_PREPARE_COMMIT,
                                        MESSAGE(VolumeCommit, at.id, at.epoch, last)))
               ->keys != NULL;
}

static const PbVolume *listed(void)
{
    return *REPLY(ListVolumesResponse, ASK(LIST_VOLUMES, ListVolumesRequest))->volumes;
}

static void begin_with_nodes(int count)
{
    for (int i = 0; i < count; i++)
        sim_add_node(10);
    reply_of(ASK(CREATE_VOLUME, CreateVolumeRequest, "data"));
}

static void a_volume_is_made_once_and_seen_by_its_owner_and_admins(void **state)
{
    struct sim_call *first = ASK(CREATE_VOLUME, CreateVolumeRequest, "data");

    sim_add_node(10);
    assert_int_equal(REPLY(Volume, first)->size_mib, 4096);
    reply_of(sim_retry(first));
    assert_failed(ASK(CREATE_VOLUME, CreateVolumeRequest, "data"), CODE_ALREADY_EXISTS, "data");
    assert_failed(ASK(CREATE_VOLUME, CreateVolumeRequest, "a/b"), CODE_INVALID_ARGUMENT, "volume");
    assert_failed(ASK(CREATE_VOLUME, CreateVolumeRequest, "x", 63), CODE_INVALID_ARGUMENT, "64");
    sim.key_id = "alan";
    assert_int_equal(REPLY(ListVolumesResponse, ASK(LIST_VOLUMES, ListVolumesRequest))->n_volumes,
                     0);
    assert_failed(sim_create("", COPYING), CODE_NOT_FOUND, "no volume data");
    assert_failed(ASK(DELETE_VOLUME, DeleteVolumeRequest, "data"), CODE_NOT_FOUND, "no volume");
    sim.key_id = "ada";
    reply_of(ASK(CREATE_VOLUME, CreateVolumeRequest, "more"));
    const PbListVolumesResponse *page =
        REPLY(ListVolumesResponse, ASK(LIST_VOLUMES, ListVolumesRequest, 1));
    page =
        REPLY(ListVolumesResponse, ASK(LIST_VOLUMES, ListVolumesRequest, 1, page->next_page_token));
    assert_string_equal(page->volumes[0]->name, "more");
    assert_string_equal(page->next_page_token, "");
    reply_of(ASK(DELETE_VOLUME, DeleteVolumeRequest, "data"));
    assert_string_equal(listed()->name, "more");
}

static void mounts_are_checked_and_identify_a_sandbox_in_any_spelling(void **state)
{
    char *bad[] = { "data", "/", "/etc", "/proc/x", "/var", "/data/../dev", "//run" };
    PbVolumeMount *many[9];

    begin_with_nodes(1);
    reply_of(ASK(CREATE_VOLUME, CreateVolumeRequest, "more"));
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_failed(sim_create("", MOUNTS(AT("data", bad[i]))), CODE_INVALID_ARGUMENT, "path");
    assert_failed(sim_create("", MOUNTS(AT("data", "/a"), AT("data", "/b"))), CODE_INVALID_ARGUMENT,
                  "twice");
    assert_failed(sim_create("", MOUNTS(AT("data", "/a"), AT("more", "/a/"))),
                  CODE_INVALID_ARGUMENT, "both at /a");
    PbVolumeMount *one = AT("data", "/a");
    for (size_t i = 0; i < G_N_ELEMENTS(many); i++)
        many[i] = one;
    assert_failed(sim_create("", SETTINGS(.n_volumes = 9, .volumes = many)), CODE_INVALID_ARGUMENT,
                  "may have 8");
    assert_failed(sim_create("", MOUNTS(AT("absent", "/a", true, true))), CODE_NOT_FOUND, "absent");

    const PbSandbox *made =
        sandbox_of(settled(sim_acquire("", "s", MOUNTS(AT("data", "/a/b"), AT("more", "/a")))));
    struct sim_call *again = sim_acquire("", "s", MOUNTS(AT("more", "//a/"), AT("data", "/a/./b")));
    assert_string_equal(made->settings->volumes[0]->path, "/a");
    assert_string_equal(sandbox_of(settled(again))->id, made->id);
    assert_string_not_equal(sandbox_of(settled(sim_acquire("", "s", NULL)))->id, made->id);
    assert_failed(sim_acquire(made->id, "", COPYING), CODE_FAILED_PRECONDITION,
                  "the volumes more:/a, data:/a/b, not data:/data:private");
}

static void there_is_one_writer_under_any_leader_and_any_number_of_copies(void **state)
{
    begin_with_nodes(2);
    struct sim_call *first = sim_create("first", WRITING);

    assert_failed(sim_create("", WRITING), CODE_FAILED_PRECONDITION, "held by sandbox first");
    struct seat at = seat_of(first);
    assert_null(start_at(at)->state);
    reply_of(commit(at, "aa", false));
    sim_fail_over_and_gather();
    assert_failed(sim_create("", WRITING), CODE_FAILED_PRECONDITION, "held by sandbox first");
    assert_failed(ASK(DELETE_VOLUME, DeleteVolumeRequest, "data"), CODE_FAILED_PRECONDITION,
                  "held by sandbox first");
    for (int i = 0; i < 2; i++) {
        struct seat copy = seat_of(sim_create("", COPYING));

        assert_string_equal(start_at(copy)->state->digest, "aa");
        assert_false(may_commit(copy, false));
    }
    assert_string_equal(listed()->writer, "first");
    assert_int_equal(listed()->stored_bytes, 5000);
}

static void only_the_placement_that_holds_it_moves_its_pointer(void **state)
{
    begin_with_nodes(2);
    struct seat at = writer("first");
    struct seat stale = { at.node, at.id, at.epoch - 1 };
    struct seat elsewhere = { &sim.nodes[at.node == sim.nodes], at.id, at.epoch };

    assert_failed(commit(stale, "bb", true), CODE_FAILED_PRECONDITION, "no longer holds");
    assert_failed(commit(elsewhere, "bb", true), CODE_FAILED_PRECONDITION, "no longer holds");
    assert_false(may_commit(elsewhere, false));
    assert_null(listed()->saved_at);

    struct sim_call *saving = commit(at, "aa", false);
    assert_false(saving->done);
    reply_of(saving);
}

static void the_next_sandbox_waits_for_the_last_writes(void **state)
{
    begin_with_nodes(1);
    struct seat at = writer("first");

    assert_true(may_commit(at, true));
    struct sim_call *next = sim_create("next", WRITING), *copy = sim_create("", COPYING);
    sim_pass_ms(3000);
    assert_false(next->done || copy->done);
    reply_of(commit(at, "aa", true));
    assert_string_equal(start_at(seat_of(next))->state->digest, "aa");
    assert_string_equal(start_at(seat_of(copy))->state->digest, "aa");
    assert_false(may_commit(at, true));
}

static void it_stays_held_while_a_destroyed_sandbox_cannot_be_saved(void **state)
{
    begin_with_nodes(1);
    struct seat at = writer("first");

    at.node->failure = CODE_UNAVAILABLE;
    assert_failed(settled(sim_destroy("first")), CODE_UNAVAILABLE, "asked again");
    sim_fail_over_and_gather();
    struct sim_call *next = sim_create("next", WRITING);
    sim_pass_ms(30000);
    assert_failed(next, CODE_UNAVAILABLE, "has not yet saved what sandbox first wrote");
    reply_of(commit(at, "aa", true));
    at.node->failure = CODE_OK;
    assert_string_equal(start_at(seat_of(sim_create("next", WRITING)))->state->digest, "aa");
}

static void a_sandbox_that_never_wrote_gives_it_back(void **state)
{
    begin_with_nodes(1);
    sim.nodes->failure = CODE_INTERNAL;
    assert_failed(settled(sim_create("failed", WRITING)), CODE_INTERNAL, "cannot");
    sim.nodes->failure = CODE_OK;
    struct seat at = writer("opened");

    sim_report(at.node, g_hash_table_lookup(at.node->held, at.id), PB_SANDBOX_STATE_STARTING, true);
    struct sim_call *waiting = CREATE("patient", WRITING, .wait_seconds = 100);
    sim_pass_ms(2000);
    reply_of(waiting);
    struct sim_call *brief = CREATE("", WRITING, .wait_seconds = 2);
    waiting = CREATE("next", WRITING, .wait_seconds = 100);
    sim_pass_ms(50000);
    assert_failed(brief, CODE_RESOURCE_EXHAUSTED, "held by sandbox patient");
    assert_false(waiting->done);
    reply_of(sim_destroy("patient"));
    sim_pass_ms(2000);
    reply_of(waiting);
}

static void a_silent_node_keeps_it_and_a_lost_one_is_fenced(void **state)
{
    begin_with_nodes(3);
    struct seat at = writer("first");

    reply_of(commit(at, "aa", false));
    sim_unlink(at.node);
    assert_failed(ASK(SYNC_VOLUME, SyncVolumeRequest, "data"), CODE_UNAVAILABLE, "not connected");
    reply_of(sim_destroy("first"));
    sim_pass_ms(200000);
    assert_string_equal(listed()->writer, "first");
    sim_pass_ms(200000);
    assert_string_equal(listed()->writer, "");
    sim_link(at.node);
    assert_false(may_commit(at, true));
    assert_failed(commit(at, "bb", true), CODE_FAILED_PRECONDITION, "no longer holds");
    assert_string_equal(start_at(seat_of(sim_create("", WRITING)))->state->digest, "aa");
}

static void a_sync_is_answered_after_its_node_has_saved(void **state)
{
    begin_with_nodes(1);
    assert_null(REPLY(Volume, ASK(SYNC_VOLUME, SyncVolumeRequest, "data"))->saved_at);
    struct seat at = writer("first");
    struct sim_call *sync = ASK(SYNC_VOLUME, SyncVolumeRequest, "data");

    commit(at, "aa", false);
    sim_commit(SIZE_MAX);
    assert_false(sync->done);
    assert_int_equal(REPLY(Volume, sync)->stored_bytes, 5000);
    at.node->failure = CODE_UNAVAILABLE;
    assert_failed(settled(ASK(SYNC_VOLUME, SyncVolumeRequest, "data")), CODE_UNAVAILABLE, "cannot");
}

static void set_quota(uint64_t mib)
{
    reply_of(
        OPERATE(UPDATE_TENANT, UpdateTenantRequest, "acme",
                MESSAGE(Quotas, .has_stored_mib_case = PB_QUOTAS_STORED_MIB, .stored_mib = mib)));
}

static void commit_for_good(struct seat at, uint64_t bytes)
{
    PbVolumeChange *change = MESSAGE(VolumeChange, "data", MESSAGE(SavedState, "aa", 1, bytes));

    reply_of(sim_send(at.node->link, METHOD_COMMIT_VOLUMES,
                      MESSAGE(VolumeCommit, at.id, at.epoch, true, 1, &change)));
}

static void its_content_is_kept_and_counted_until_it_is_deleted(void **state)
{
    begin_with_nodes(1);
    set_quota(64);
    commit_for_good(writer("first"), 65 << 20);
    assert_failed(sim_create("", WRITING), CODE_RESOURCE_EXHAUSTED, "quota");
    assert_failed(ASK(CREATE_VOLUME, CreateVolumeRequest, "more", 64), CODE_RESOURCE_EXHAUSTED,
                  "65.0 MiB taken");
    sim_pass_ms(121000);
    assert_true(sim_sweep_keeps("acme", "aa"));

    start_at(seat_of(sim_create("", COPYING)));
    reply_of(ASK(DELETE_VOLUME, DeleteVolumeRequest, "data"));
    reply_of(ASK(CREATE_VOLUME, CreateVolumeRequest, "more", 64));
    sim_pass_ms(2 * 3600 * 1000);
    assert_false(sim_sweep_keeps("acme", "aa"));
}

static void sizes_stay_within_the_quota_and_then_a_writer_is_never_refused(void **state)
{
    begin_with_nodes(1);
    set_quota(4096 + 64);
    assert_failed(ASK(CREATE_VOLUME, CreateVolumeRequest, "more", 65), CODE_RESOURCE_EXHAUSTED,
                  "smaller --size");
    reply_of(ASK(CREATE_VOLUME, CreateVolumeRequest, "more", 64));
    commit_for_good(writer("first"), (uint64_t)5000 << 20);
    assert_failed(SNAP("first", "s"), CODE_RESOURCE_EXHAUSTED, "quota");
    reply_of(sim_create("cleaner", WRITING));
}

/* A writer with a snapshot "early", and a save after that. */
static struct seat saved_after_a_snapshot(void)
{
    begin_with_nodes(1);
    struct seat at = writer("first");

    reply_of(SNAP("first", "early"));
    sim_pass_ms(1000);
    PbVolumeChange *change =
        MESSAGE(VolumeChange, "data", MESSAGE(SavedState, "aa", sim_wall_us(), 1));
    reply_of(sim_send(at.node->link, METHOD_COMMIT_VOLUMES,
                      MESSAGE(VolumeCommit, at.id, at.epoch, false, 1, &change)));
    return at;
}

/* What its node is told while the call has it placed again. */
static bool is_replaced_in(struct seat at, struct sim_call *call)
{
    const PbPlacement *held;

    while (!(held = g_hash_table_lookup(at.node->held, at.id)) || held->epoch == at.epoch)
        assert_true(sim_commit(SIZE_MAX) || sim_node_answer(at.node) || sim_node_act(at.node));
    struct sim_call *open = sim_send(at.node->link, METHOD_OPEN_VOLUMES,
                                     MESSAGE(OpenVolumesRequest, at.id, held->epoch));

    reply_of(call);
    return REPLY(VolumeStarts, open)->starts[0]->replaces;
}

static void a_rollback_takes_it_back_only_if_that_is_asked(void **state)
{
    struct seat at = saved_after_a_snapshot();

    assert_failed(ROLL_BACK("", "early"), CODE_FAILED_PRECONDITION, "--with-volumes");
    assert_true(is_replaced_in(at, ROLL_BACK("", "early", .disk_only = true)));
    at.epoch = placement_of("first")->epoch;
    assert_false(is_replaced_in(at, ROLL_BACK("", "early", .with_volumes = true)));
}

static void it_stays_as_saved_when_only_its_writers_disk_is_lost(void **state)
{
    struct seat at = saved_after_a_snapshot();

    sim_report(at.node, g_hash_table_lookup(at.node->held, at.id), PB_SANDBOX_STATE_LOST, false);
    sim_settle();
    assert_true(is_replaced_in(at, ASK(RESUME_SANDBOX, ResumeSandboxRequest, "first")));
}

static void a_stored_pause_keeps_it_and_needs_no_node_to_give_it_back(void **state)
{
    begin_with_nodes(3);
    struct seat at = writer("first");

    reply_of(ASK(PAUSE_SANDBOX, PauseSandboxRequest, "first"));
    sim_unlink(at.node);
    assert_failed(sim_create("", WRITING), CODE_FAILED_PRECONDITION, "held by sandbox first");
    reply_of(ASK(SYNC_VOLUME, SyncVolumeRequest, "data"));
    reply_of(sim_destroy("first"));
    reply_of(sim_create("next", WRITING));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_volume_is_made_once_and_seen_by_its_owner_and_admins),
        story(mounts_are_checked_and_identify_a_sandbox_in_any_spelling),
        story(there_is_one_writer_under_any_leader_and_any_number_of_copies),
        story(only_the_placement_that_holds_it_moves_its_pointer),
        story(the_next_sandbox_waits_for_the_last_writes),
        story(it_stays_held_while_a_destroyed_sandbox_cannot_be_saved),
        story(a_sandbox_that_never_wrote_gives_it_back),
        story(a_silent_node_keeps_it_and_a_lost_one_is_fenced),
        story(a_sync_is_answered_after_its_node_has_saved),
        story(its_content_is_kept_and_counted_until_it_is_deleted),
        story(sizes_stay_within_the_quota_and_then_a_writer_is_never_refused),
        story(a_rollback_takes_it_back_only_if_that_is_asked),
        story(it_stays_as_saved_when_only_its_writers_disk_is_lost),
        story(a_stored_pause_keeps_it_and_needs_no_node_to_give_it_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
