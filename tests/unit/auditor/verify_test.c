/* Each way of tampering with the store, on a chain of four batches of three over two hours. */
#include <stdio.h>
#include <unistd.h>

#include "common/store/store.h"
#include "tests/unit/auditor/world.h"

#define NAME "node-n1.0123456789abcdef"

static struct scribe scribe;
static struct head heads[4]; /* before each batch */
static const char *keys[4];

static int64_t time_of(int batch)
{
    return (world.hour - 10 + batch / 2) * HOUR_US + batch * 100;
}

static int with_chain(void **state)
{
    world_begin(state);
    scribe = scribe_new(NAME);
    for (int i = 0; i < 4; i++) {
        heads[i] = scribe.head;
        keys[i] = scribe_write(&scribe, time_of(i), 3);
    }
    return 0;
}

#define chain_story(test) cmocka_unit_test_setup_teardown(test, with_chain, world_end)

static void overwrite(const char *key, const void *data, size_t size)
{
    unlink(in_store(key));
    assert_true(g_file_set_contents_full(in_store(key), data, (ssize_t)size, 0, 0600, NULL));
}

static PbAuditSegment *load(const char *key)
{
    g_autoptr(GBytes) bytes = store_get(key, SIZE_MAX, NULL);

    return segment_parse(bytes);
}

static void save(const char *key, const PbAuditSegment *segment)
{
    g_autoptr(GBytes) bytes = pb_pack(segment);

    overwrite(key, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* The verdict must not depend on where the pages end. */
static void assert_faults(const char *expected)
{
    assert_string_equal(verify_all().faults, expected);
    world.auditor.budget = 1;
    assert_string_equal(verify_all().faults, expected);
    world.auditor.budget = PAGE_BUDGET;
}

static void assert_fault_has(const char *part)
{
    assert_string_equal(strstr(verify_all().faults, part) ? part : verify_all().faults, part);
}

static void an_untouched_chain_is_sound_before_and_after_compaction(void **state)
{
    assert_faults("");
    assert_true(archive_compact(&scribe.chain, hour_of(time_of(0)), NULL));
    assert_false(g_file_test(in_store(keys[0]), G_FILE_TEST_EXISTS));
    assert_faults("");
    assert_int_equal(verify_all().entries, 12);
    assert_int_equal(verify_all().unanchored, 0);
}

static void an_edited_entry_is_named_and_is_not_shown(void **state)
{
    g_autoptr(PbAuditSegment) segment = load(keys[1]);
    const ProtobufCBinaryData *record = &segment->batches[0]->records[1]->record;
    bool damaged = false;

    memcpy(memmem(record->data, record->len, "rm", 2), (char[]){ 'l', 's' }, 2);
    save(keys[1], segment);
    assert_faults("entry 5 has been altered");
    g_autoptr(GPtrArray) shown =
        search_all((struct reader){ "" }, (PbListAuditRequest)PB_INIT(ListAuditRequest), &damaged);
    assert_int_equal(shown->len, 11);
    assert_true(damaged);
}

static void no_byte_can_be_changed_or_cut_unnoticed(void **state)
{
    g_autoptr(GBytes) bytes = store_get(keys[3], SIZE_MAX, NULL);
    size_t size;
    g_autofree uint8_t *data = g_bytes_unref_to_data(g_steal_pointer(&bytes), &size);

    for (size_t i = 0; i < size; i++) {
        data[i] ^= 1 << i % 8;
        overwrite(keys[3], data, size);
        assert_string_not_equal(verify_all().faults, "");
        data[i] ^= 1 << i % 8;
        overwrite(keys[3], data, i);
        assert_fault_has("truncated");
    }
}

static void a_removed_entry_is_named(void **state)
{
    static const char *const expected[] = { "entry 4 is missing", "entry 5 is missing",
                                            "entry 6 is missing from a truncated segment" };
    g_autoptr(PbAuditSegment) segment = load(keys[1]);
    PbAuditBatch whole = *segment->batches[0];

    for (size_t gone = 0; gone < 3; gone++) {
        PbSealedRecord *rest[] = { whole.records[gone == 0], whole.records[1 + (gone < 2)] };

        segment->batches[0]->records = rest;
        segment->batches[0]->n_records = 2;
        save(keys[1], segment);
        *segment->batches[0] = whole;
        assert_faults(expected[gone]);
    }
}

static void swapped_entries_are_found_even_if_they_are_renumbered(void **state)
{
    g_autoptr(PbAuditSegment) segment = load(keys[1]);
    PbSealedRecord **records = segment->batches[0]->records, *first = records[0];

    records[0] = records[1];
    records[1] = first;
    save(keys[1], segment);
    assert_faults("entry 4 is out of order, or repeated");
    records[0]->sequence = 4;
    records[1]->sequence = 5;
    save(keys[1], segment);
    assert_faults("entry 4 has been altered");
}

static void an_added_batch_is_found_even_if_it_is_numbered_zero(void **state)
{
    g_autoptr(PbAuditSegment) segment = load(keys[1]);
    g_autoptr(PbAuditBatch) added = pb_copy(segment->batches[0]);
    PbAuditSegment both = *segment;

    for (size_t i = 0; i < added->n_records; i++)
        added->records[i]->sequence = 0;
    both.batches = (PbAuditBatch *[]){ added, segment->batches[0] };
    both.n_batches = 2;
    save(keys[1], &both);
    assert_faults("entry 0 is out of order, or repeated; entry 0 is out of order, or repeated; "
                  "entry 0 is out of order, or repeated");
}

static void removed_segments_are_found_at_the_start_the_middle_and_the_end(void **state)
{
    unlink(in_store(keys[0]));
    assert_faults("entries 1 to 3 are missing");
    unlink(in_store(keys[2]));
    assert_faults("entries 1 to 3 are missing; entries 7 to 9 are missing");
    unlink(in_store(keys[3]));
    assert_faults(
        "entries 1 to 3 are missing; entries 7 to 12 are missing: the chain is truncated");
}

static void a_removed_chain_is_found(void **state)
{
    g_autofree char *folder = archive_chain_key(scribe.chain.cluster_id, NAME);

    assert_int_equal(rename(in_store(folder), in_store("elsewhere")), 0);
    assert_fault_has("entries 1 to 12 are missing: the whole chain is gone");
}

static void hiding_entries_from_searches_is_found(void **state)
{
    g_autofree char *mark = archive_mark_key(&scribe.chain, group_of("acme"), hour_of(time_of(2)));
    g_autofree char *renamed =
        archive_segment_key(&scribe.chain, hour_of(time_of(0)), &(struct span){ 1, 3, 5, 5 });

    unlink(in_store(mark));
    assert_fault_has("is missing from the index");
    assert_int_equal(rename(in_store(keys[0]), in_store(renamed)), 0);
    assert_fault_has("has been renamed");
}

static void another_writers_key_forges_nothing(void **state)
{
    struct scribe forger = { scribe.chain, scribe.head };
    bool damaged = false;

    forger.chain.key = scribe_new("node-n2.0123456789abcdef").chain.key;
    scribe_write(&forger, time_of(3) + 50, 1);
    assert_faults("entry 13 has been altered");
    g_autoptr(GPtrArray) shown = search_all(
        (struct reader){ "acme" }, (PbListAuditRequest)PB_INIT(ListAuditRequest), &damaged);
    assert_int_equal(shown->len, 12);
}

static void a_writer_cannot_rewrite_what_it_has_anchored(void **state)
{
    struct scribe burglar = { scribe.chain, heads[3] };

    unlink(in_store(keys[3]));
    scribe_write(&burglar, time_of(3) + 1, 3);
    scribe_write(&burglar, time_of(3) + 10, 3);
    assert_faults("the entries up to 12 have been rewritten since they were anchored");
}

static void a_writer_cannot_replace_an_earlier_batch(void **state)
{
    struct scribe burglar = { scribe.chain, heads[1] };

    unlink(in_store(keys[1]));
    scribe_write(&burglar, time_of(1) + 1, 3);
    assert_faults("entry 7 was not written after the one before it");
}

static void a_writer_cannot_pass_off_its_past_as_expired(void **state)
{
    struct scribe burglar = scribe;

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        unlink(in_store(keys[i]));
    burglar.head.hour = 0;
    const char *sequel = scribe_write(&burglar, time_of(3) + 10, 1);
    assert_faults("the entries up to 3 have been rewritten since they were anchored");

    /* Nor can it number a new past from 1. */
    unlink(in_store(sequel));
    burglar.head.hour = burglar.head.sequence = 0;
    scribe_write(&burglar, time_of(3) + 20, 14);
    assert_faults("the entries up to 3 have been rewritten since they were anchored");
}

static void the_leader_anchors_what_a_dead_writer_left_unless_it_is_unsound(void **state)
{
    struct scribe damaged = scribe_new("api.0123456789abcdef");

    world.leaderless = true;
    scribe_write(&scribe, time_of(3) + 10, 2);
    scribe_write(&scribe, time_of(4), 2);
    unlink(in_store(scribe_write(&damaged, time_of(0), 1)));
    scribe_write(&damaged, time_of(1), 1);
    assert_int_equal(verify_all().unanchored, 5);

    g_autoptr(GHashTable) anchors = anchors_copy(world.core, g_get_real_time());
    g_autoptr(GPtrArray) requests = auditor_find_unanchored(&world.auditor, anchors, NULL);
    assert_int_equal(requests->len, 1);
    assert_true(chain_anchor(world.core, "node-n1", requests->pdata[0], NULL));
    assert_int_equal(verify_all().unanchored, 1);
    assert_faults("entry 1 is missing");
}

static void retention_is_not_tampering_and_does_not_hide_any(void **state)
{
    world.auditor.first_hour = hour_of(time_of(2));
    for (int step = 0; step < 2; step++) {
        g_autoptr(GPtrArray) shown = everything();

        assert_int_equal(shown->len, 6);
        assert_faults("");
        assert_int_equal(verify_all().expired, 6);
        world.auditor.first_hour++;
        assert_true(auditor_sweep(&world.auditor, NULL));
        world.auditor.first_hour--;
    }
    assert_false(g_file_test(in_store(keys[1]), G_FILE_TEST_EXISTS));
    unlink(in_store(keys[2]));
    assert_faults("entries 1 to 9 are missing");
    /* As when the retention is shortened after a check has copied the anchors. */
    world.auditor.first_hour++;
    assert_faults("");
}

static void a_chain_that_has_expired_leaves_nothing_behind(void **state)
{
    struct scribe old = scribe_new("api.0123456789abcdef");
    g_autofree char *folder = archive_chain_key(old.chain.cluster_id, old.chain.name);
    g_autofree char *mark = archive_mark_key(&old.chain, GROUP_ALL, world.auditor.first_hour - 2);

    scribe_write(&old, (world.auditor.first_hour - 2) * HOUR_US, 2);
    assert_true(auditor_sweep(&world.auditor, NULL));
    assert_false(g_file_test(in_store(folder), G_FILE_TEST_EXISTS));
    assert_false(g_file_test(in_store(mark), G_FILE_TEST_EXISTS));
    assert_faults("");
    assert_int_equal(verify_all().chains, 1);
    /* Its writer was only idle. */
    scribe_write(&old, world.hour * HOUR_US, 1);
    assert_faults("");
    assert_int_equal(verify_all().expired, 2);
    assert_int_equal(verify_all().unanchored, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        chain_story(an_untouched_chain_is_sound_before_and_after_compaction),
        chain_story(an_edited_entry_is_named_and_is_not_shown),
        chain_story(no_byte_can_be_changed_or_cut_unnoticed),
        chain_story(a_removed_entry_is_named),
        chain_story(swapped_entries_are_found_even_if_they_are_renumbered),
        chain_story(an_added_batch_is_found_even_if_it_is_numbered_zero),
        chain_story(removed_segments_are_found_at_the_start_the_middle_and_the_end),
        chain_story(a_removed_chain_is_found),
        chain_story(hiding_entries_from_searches_is_found),
        chain_story(another_writers_key_forges_nothing),
        chain_story(a_writer_cannot_rewrite_what_it_has_anchored),
        chain_story(a_writer_cannot_replace_an_earlier_batch),
        chain_story(a_writer_cannot_pass_off_its_past_as_expired),
        chain_story(the_leader_anchors_what_a_dead_writer_left_unless_it_is_unsound),
        chain_story(retention_is_not_tampering_and_does_not_hide_any),
        chain_story(a_chain_that_has_expired_leaves_nothing_behind),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
