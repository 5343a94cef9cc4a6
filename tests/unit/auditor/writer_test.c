/* The real writer, from audit_record to the store and the anchor. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/audit/gate.h"
#include "common/audit/spool.h"
#include "common/base/fd.h"
#include "common/loop/fiber.h"
#include "common/store/store.h"
#include "tests/unit/auditor/world.h"

#define KILLS 25

static void command(const char *tenant, const char *line)
{
    audit_record(&(struct audit_note){ "command", tenant, .target = line, .outcome = "ok" });
}

static void settle(void)
{
    while (spool_newest() || verify_all().unanchored) {
        audit_flush();
        fiber_sleep(1, NULL);
    }
}

static void assert_sound(uint64_t entries, unsigned chains)
{
    struct verdict verdict = verify_all();

    assert_string_equal(verdict.faults, "");
    assert_int_equal(verdict.entries, entries);
    assert_int_equal(verdict.chains, chains);
}

static void any_text_is_kept_as_bounded_utf8(void **state)
{
    g_autofree char *huge = g_strnfill(1 << 20, 'x');

    writer_begin(0);
    audit_record(
        &(struct audit_note){ "egress", "../a/b", .target = "a\xff\033[2J", .detail = huge });
    audit_record(&(struct audit_note){ 0 });
    settle();
    g_autoptr(GPtrArray) all = everything();
    const PbAuditEntry *entry = all->pdata[1];
    assert_int_equal(entry->type, PB_AUDIT_TYPE_EGRESS);
    assert_string_equal(entry->writer, "node-n1");
    assert_string_equal(entry->target, "a\xef\xbf\xbd\033[2J");
    assert_string_equal(entry->detail + 8190, "xx[1040384 more bytes]");
    assert_sound(2, 1);
}

static void a_restart_goes_on_with_the_chain_and_idleness_anchors_nothing(void **state)
{
    for (int run = 0; run < 3; run++) {
        writer_begin(0);
        command("acme", "ls");
        settle();
        audit_stop();
    }
    writer_begin(0);
    fiber_sleep(300, NULL);
    assert_sound(3, 1);
    assert_int_equal(world.anchorings, 3);
}

static void many_shipments_become_few_segments(void **state)
{
    writer_begin(0);
    for (int i = 0; i < 40; i++) {
        command("acme", "ls");
        audit_flush();
    }
    audit_stop();
    g_autoptr(GPtrArray) all = everything();
    const PbAuditEntry *last = all->pdata[0];
    g_autofree char *chain = archive_chain_key(world.auditor.cluster_id, last->chain);
    g_autofree char *hour = archive_hour_key(chain, last->time->seconds / 3600);
    g_auto(GStrv) segments = store_list(hour, NULL);
    assert_in_range(g_strv_length(segments), 1, 32);
    assert_sound(40, 1);
}

static void entries_ship_without_a_leader_and_are_anchored_by_the_next(void **state)
{
    writer_begin(0);
    command("acme", "one");
    settle();
    world.leaderless = true;
    command("acme", "two");
    audit_stop();
    assert_int_equal(verify_all().unanchored, 1);
    /* As after a restore from before the chain began. */
    g_autofree char *folder = world.folder;
    core_free(world.core);
    world_enter(folder);
    assert_int_equal(verify_all().unanchored, 2);
    writer_begin(0);
    settle();
    assert_sound(2, 1);
}

static void a_chain_that_was_tampered_with_is_left_as_evidence(void **state)
{
    writer_begin(0);
    command("acme", "one");
    settle();
    g_autoptr(GPtrArray) all = everything();
    struct scribe forger = scribe_new(((PbAuditEntry *)all->pdata[0])->chain);
    audit_stop();
    forger.head.sequence = 5;
    scribe_write(&forger, g_get_real_time(), 1);

    writer_begin(0);
    command("acme", "two");
    while (verify_all().chains < 2)
        fiber_sleep(20, NULL);
    assert_string_equal(verify_all().faults, "entries 2 to 5 are missing");
}

/* Of a tenant's sandbox, or with "" of the tenant's commands. */
struct tally {
    uint64_t kept, omitted;
};

static struct tally tally_of(const char *tenant, const char *sandbox, const char *reason)
{
    g_autoptr(GPtrArray) all =
        search_all((struct reader){ tenant }, (PbListAuditRequest)PB_INIT(ListAuditRequest), NULL);
    struct tally tally = { 0 };

    for (unsigned i = 0; i < all->len; i++) {
        const PbAuditEntry *entry = all->pdata[i];

        if (!g_str_equal(entry->sandbox_id, sandbox))
            continue;
        tally.kept += !entry->count;
        tally.omitted += entry->count;
        assert_true(!entry->count || g_str_equal(entry->outcome, reason));
    }
    return tally;
}

static void connect_from(const char *sandbox, const char *outcome, int times)
{
    while (times--)
        audit_record(&(struct audit_note){ "egress", "acme", sandbox, .target = "example.test:443",
                                           .outcome = outcome });
}

static void a_guests_flood_is_counted_and_costs_nobody_else(void **state)
{
    writer_begin(0);
    connect_from("sb-loud", "denied", 50000);
    audit_record(&(struct audit_note){ "credential", "acme", "sb-loud", .untold = 499 });
    connect_from("sb-calm", "denied", 10);
    for (int i = 0; i < 2 * GATE_BURST; i++)
        command("acme", "ls");
    audit_stop();
    writer_begin(0);
    settle();
    struct tally loud = tally_of("acme", "sb-loud", "too_fast");
    assert_int_equal(loud.kept + loud.omitted, 50500);
    assert_in_range(loud.kept, GATE_BURST, 25000);
    assert_int_equal(tally_of("acme", "sb-calm", "").kept, 10);
    assert_int_equal(tally_of("acme", "", "").kept, 2 * GATE_BURST);
}

static void a_key_cannot_hide_a_call_by_hanging_up_after_a_flood(void **state)
{
    struct audit_note note = { "operator", "acme", .actor = "key-1", .outcome = "not_found" };

    writer_begin(0);
    for (int i = 0; i < 2 * GATE_BURST; i++)
        audit_record(&note);
    note.sandbox = "sb-hidden";
    note.outcome = "canceled";
    for (int i = 0; i < GATE_BURST; i++)
        audit_record(&note);
    settle();
    assert_int_equal(tally_of("acme", "sb-hidden", "").kept, GATE_BURST);
}

static void while_the_store_fails_the_spool_is_bounded_and_shared(void **state)
{
    const uint64_t most = 256 << 10;
    g_autofree char *line = g_strnfill(200, 'x');

    assert_true(g_file_set_contents(in_store("audit"), "in the way", -1, NULL));
    writer_begin(most);
    connect_from("sb-loud", "allowed", GATE_BURST);
    for (int i = 0; i < 5000; i++)
        command("hog", line);
    audit_flush();
    connect_from("sb-calm", "allowed", 10);
    for (int i = 0; i < 100; i++)
        command("acme", line);
    assert_in_range(spool_size(), most / 2, most);

    unlink(in_store("audit"));
    audit_stop();
    writer_begin(most);
    settle();
    struct tally hog = tally_of("hog", "", "no_room"),
                 loud = tally_of("acme", "sb-loud", "no_room");
    assert_true(hog.omitted && loud.omitted);
    assert_int_equal(hog.kept + hog.omitted, 5000);
    assert_int_equal(loud.kept + loud.omitted, GATE_BURST);
    assert_int_equal(tally_of("acme", "sb-calm", "").kept, 10);
    assert_int_equal(tally_of("acme", "", "").kept, 100);
    assert_string_equal(verify_all().faults, "");
}

static void what_a_full_disk_loses_is_counted(void **state)
{
    struct rlimit usual;

    writer_begin(0);
    command("acme", "before");
    settle();
    (void)signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 30, usual.rlim_max });
    command("acme", "lost");
    command("acme", "lost");
    fiber_yield();
    setrlimit(RLIMIT_FSIZE, &usual);
    command("acme", "after");
    settle();
    struct tally all = tally_of("", "", "disk_failed");
    assert_int_equal(all.kept, 2);
    assert_int_equal(all.omitted, 2);
}

static void a_spool_that_a_power_cut_tore_is_shipped_up_to_the_tear(void **state)
{
    world.leaderless = true;
    writer_begin(0);
    command("acme", "whole");
    command("acme", "torn");
    fiber_yield();
    g_autofree char *parent = g_build_filename(world.folder, "spool", NULL);
    g_autoptr(GDir) folders = g_dir_open(parent, 0, NULL);
    g_autofree char *path = g_strdup_printf("%s/%s/%" G_GUINT64_FORMAT, parent,
                                            g_dir_read_name(folders), spool_newest());
    assert_int_equal(truncate(path, (off_t)spool_size() - 3), 0);
    world.leaderless = false;
    settle();
    command("acme", "next");
    settle();
    assert_sound(2, 1);
}

static void ship_always(void *unused)
{
    while (fiber_sleep(1, NULL))
        audit_flush();
}

/* The program that is killed. It counts up, and says each number once the loop has slept. */
static int count_until_killed(void *argv)
{
    world_enter(((char **)argv)[1]);
    writer_begin(0);
    fiber_go(ship_always, NULL);
    for (int64_t n = g_ascii_strtoll(((char **)argv)[2], NULL, 10);; n++) {
        g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, n);

        command("acme", text);
        fiber_sleep(1, NULL);
        if (write(STDOUT_FILENO, &n, sizeof n) < 0)
            return 1;
    }
}

/* Adds the numbers that it said. */
static void run_and_kill(int64_t first, int count, GHashTable *said)
{
    g_autofree char *start = g_strdup_printf("%" G_GINT64_FORMAT, first);
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    scoped_fd int output = -1;
    GPid pid;

    assert_true(g_spawn_async_with_pipes(NULL, (char *[]){ program, world.folder, start, NULL },
                                         NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, NULL,
                                         &output, NULL, NULL));
    for (int64_t n; read(output, &n, sizeof n) == sizeof n;) {
        g_hash_table_add(said, g_strdup_printf("%" G_GINT64_FORMAT, n));
        if (--count == 0)
            kill(pid, SIGKILL);
    }
    assert_true(count <= 0);
    waitpid(pid, NULL, 0);
}

static void kill_9_at_any_moment_loses_and_repeats_nothing(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(9);
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int64_t later = INT64_MAX;

    for (int64_t run = 0; run < KILLS; run++) {
        run_and_kill(run * 1000000, g_rand_int_range(dice, 1, 60), said);
        assert_string_equal(verify_all().faults, "");
    }
    writer_begin(0);
    settle();
    g_autoptr(GPtrArray) all = everything();
    assert_sound(all->len, 1);
    for (unsigned i = 0; i < all->len; i++) {
        const char *number = ((PbAuditEntry *)all->pdata[i])->target;

        assert_true(g_ascii_strtoll(number, NULL, 10) < later);
        later = g_ascii_strtoll(number, NULL, 10);
        g_hash_table_remove(said, number);
    }
    assert_int_equal(g_hash_table_size(said), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        story(any_text_is_kept_as_bounded_utf8),
        story(a_restart_goes_on_with_the_chain_and_idleness_anchors_nothing),
        story(many_shipments_become_few_segments),
        story(entries_ship_without_a_leader_and_are_anchored_by_the_next),
        story(a_chain_that_was_tampered_with_is_left_as_evidence),
        story(a_guests_flood_is_counted_and_costs_nobody_else),
        story(a_key_cannot_hide_a_call_by_hanging_up_after_a_flood),
        story(while_the_store_fails_the_spool_is_bounded_and_shared),
        story(what_a_full_disk_loses_is_counted),
        story(a_spool_that_a_power_cut_tore_is_shipped_up_to_the_tear),
        story(kill_9_at_any_moment_loses_and_repeats_nothing),
    };

    return argc == 3 ? fiber_main(count_until_killed, argv) : run_tests_on_loop(tests);
}
