#include "tests/unit/content/world.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "nodeagent/content/sweep.h"
#include "nodeagent/content/turns.h"

#define GRACE_SECONDS 3600
#define RACES 30

/* Makes all that is in the store older than the grace period. */
static void age(void)
{
    const struct timespec long_ago[] = { { 1000 }, { 1000 } };
    glob_t found;

    assert_int_equal(glob("store/content/*/*/*/*", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        utimensat(AT_FDCWD, found.gl_pathv[i], long_ago, 0);
    globfree(&found);
}

/* Only acme is a tenant, and it wants one state or none. */
static struct sweep_report try_sweep(const char *wanted, bool thorough, GError **err)
{
    stored_name root = space_root(&acme, wanted ?: "");
    PbWantedRoots roots = { .space = acme.name.text,
                            .n_roots = wanted != NULL,
                            .roots = &(uint64_t){ name_start(&root) } };
    PbSweepOrder order = { .cluster = acme.cluster.text,
                           .n_spaces = 1,
                           .spaces = &(PbWantedRoots *){ &roots },
                           .thorough = thorough };
    struct sweep_report report = { 0 };

    content_sweep(&order, GRACE_SECONDS, &report, err);
    return report;
}

static struct sweep_report sweep(const char *wanted)
{
    struct sweep_report report = try_sweep(wanted, true, &error);

    assert_no_error(error);
    return report;
}

static void what_is_unwanted_for_the_grace_period_goes(void **state)
{
    const char *kept = file_of(noise(1, MIB)), *gone = file_of(noise(2, 3 * MIB));

    assert_true(put_state(&acme, "kept", kept) && put_state(&acme, "twin", kept) &&
                put_state(&acme, "gone", gone) && put_state(&other, "kept", kept));
    age();
    assert_in_range(sweep("kept").again_seconds, GRACE_SECONDS, GRACE_SECONDS + 60);
    assert_int_equal(sweep("kept").freed_bytes, 0);
    assert_whole(&acme, "gone", gone);

    age();
    struct sweep_report report = try_sweep("kept", false, NULL);
    assert_in_range(report.freed_bytes, 4 * MIB, 5 * MIB);
    assert_int_equal(report.again_seconds, 0);
    assert_whole(&acme, "kept", kept);
    assert_in_range(bytes_in(&acme, PIECES), MIB, 2 * MIB);
    assert_int_equal(bytes_in(&other, ROOTS) + bytes_in(&other, ENTRIES) + bytes_in(&other, PIECES),
                     0);

    /* What was found whole before the sweep is looked for again. */
    assert_true(put_state(&acme, "back", gone));
    assert_whole(&acme, "back", gone);
}

static void a_deleted_tenant_leaves_no_mark(void **state)
{
    const char *part = file_of(noise(1, 100));

    assert_true(put_state(&other, "state", part));
    g_autofree char *seen = turns_read(&other, NULL);
    for (int i = 0; i < 3; i++) {
        age();
        sweep(NULL);
    }
    g_autofree char *left = turns_read(&other, NULL);
    assert_string_equal(left, "");

    /* A writer from before all that must not take the space for unswept. */
    assert_true(put_state(&other, "state", part));
    g_autofree char *anew = turns_read(&other, NULL);
    assert_string_not_equal(anew, seen);
}

static void being_wanted_or_stored_again_starts_the_period_anew(void **state)
{
    const char *part = file_of(noise(1, 100));

    assert_true(put_state(&acme, "state", part));
    sweep(NULL);
    age();
    sweep("state");
    sweep(NULL);
    age();
    assert_true(put_state(&acme, "state", part));
    sweep(NULL);
    assert_whole(&acme, "state", part);
}

static void what_a_writer_left_goes_once_it_is_old(void **state)
{
    const char *part = file_of(noise(1, 100));
    int file = open(part, O_RDONLY);

    assert_true(part_put(&acme, part, file, NULL) && close(file) == 0);
    assert_int_equal(sweep(NULL).freed_bytes, 0);
    age();
    sweep(NULL);
    assert_int_equal(bytes_in(&acme, ENTRIES) + bytes_in(&acme, PIECES), 0);
}

static void a_damaged_index_stops_the_sweep_of_its_own_space_only(void **state)
{
    const char *part = file_of(noise(1, 100));

    assert_true(put_state(&acme, "state", part) && put_state(&other, "state", part));
    sweep("state");
    g_auto(GStrv) indexes = paths_in(&acme, ENTRIES);
    assert_int_equal(truncate(*indexes, 40), 0);
    age();
    try_sweep("state", true, &error);
    assert_error(&error, CODE_DATA_LOSS, "damaged");
    assert_int_not_equal(bytes_in(&acme, PIECES), 0);
    assert_int_equal(bytes_in(&other, PIECES), 0);
}

static void another_clusters_content_is_left_alone(void **state)
{
    const char *part = file_of(noise(1, 100));

    other.cluster.text[0] = other.cluster.text[0] == '0' ? '1' : '0';
    assert_true(put_state(&other, "state", part));
    for (int i = 0; i < 2; i++) {
        age();
        sweep(NULL);
    }
    assert_whole(&other, "state", part);
}

static void *write_late(void *part)
{
    return put_state(&acme, "late", part) ? part : NULL;
}

/* The test plays a sweep that has settled on what to delete, and is slow about it. */
static void a_writer_waits_for_a_turn_and_sends_again_what_it_took(void **state)
{
    const char *part = file_of(noise(1, MIB));
    g_auto(turn) slow = { 0 };

    assert_true(put_state(&acme, "early", part) && turn_begin(&acme, &slow, NULL));
    GThread *writer = g_thread_new(NULL, write_late, (void *)part);
    g_auto(GStrv) pieces = paths_in(&acme, PIECES);
    g_usleep(50000);
    assert_true(unlink(*pieces) == 0 && turn_end(&acme, &slow, NULL));
    assert_non_null(g_thread_join(writer));
    assert_whole(&acme, "late", part);
}

static void a_state_that_is_stored_during_a_sweep_is_whole(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    const char *part = file_of(noise(1, 5000));

    assert_true(put_state(&acme, "late", part));
    for (int i = 0; i < RACES; i++) {
        sweep(NULL);
        age();
        GThread *writer = g_thread_new(NULL, write_late, (void *)part);
        g_usleep(g_rand_int_range(dice, 0, 300));
        try_sweep(NULL, true, NULL);
        assert_non_null(g_thread_join(writer));
        assert_whole(&acme, "late", part);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_new_store(what_is_unwanted_for_the_grace_period_goes),
        in_new_store(a_deleted_tenant_leaves_no_mark),
        in_new_store(being_wanted_or_stored_again_starts_the_period_anew),
        in_new_store(what_a_writer_left_goes_once_it_is_old),
        in_new_store(a_damaged_index_stops_the_sweep_of_its_own_space_only),
        in_new_store(another_clusters_content_is_left_alone),
        in_new_store(a_writer_waits_for_a_turn_and_sends_again_what_it_took),
        in_new_store(a_state_that_is_stored_during_a_sweep_is_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
