/* The ledger of commands, in a real database with small limits. */
#include "nodeagent/storage/ledger.h"

#include "nodeagent/host/files.h"
#include "nodeagent/storage/sql.h"
#include "tests/unit/support.h"

#define LOG_MAX 1000

static const struct ledger_limits limits = { LOG_MAX, 10, 100000, 150000, 3, 5 };
static char *folder, *path;

static int open_fresh(void **state)
{
    folder = g_dir_make_tmp(NULL, NULL);
    path = g_build_filename(folder, "ledger.db", NULL);
    return !ledger_open(path, &limits, NULL);
}

static int remove_all(void **state)
{
    remove_matching("%s", folder);
    g_free(folder);
    g_free(path);
    return 0;
}

struct write {
    char *id, *sandbox, *tenant;
    const char *text;
    uint64_t offset;
    int64_t ended;
    bool attached;
    int64_t created_us;
};

static void put(struct write what)
{
    g_autoptr(GError) error = NULL;
    PbTimestamp time = PB_INIT(Timestamp);
    PbProcess process = PB_INIT(Process);
    PbProcessRecord record = PB_INIT(ProcessRecord);
    PbLogChunk chunk = PB_INIT(LogChunk);
    struct ledger_entry entry = { &record };

    time.seconds = what.ended;
    chunk.fd = 1;
    chunk.offset = what.offset;
    chunk.data = (ProtobufCBinaryData){ strlen(what.text ?: ""), (uint8_t *)what.text };
    process.id = what.id;
    process.sandbox_id = what.sandbox ?: "sb";
    process.detached = !what.attached;
    process.ended_at = what.ended ? &time : NULL;
    process.output_bytes = what.offset + chunk.data.len;
    record.process = &process;
    record.tenant = what.tenant ?: "acme";
    record.sandbox_created_us = what.created_us;
    if (chunk.data.len)
        g_queue_push_tail(&entry.chunks, &chunk);
    ledger_write(&entry, 1, &error);
    g_queue_clear(&entry.chunks);
    assert_no_error(error);
}
#define PUT(...) put((struct write){ __VA_ARGS__ })

static void assert_log(const char *id, uint64_t offset, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) chunks = ledger_read(id, &offset, false, &error);

    assert_no_error(error);
    for (unsigned i = 0; i < chunks->len; i++) {
        const PbLogChunk *chunk = chunks->pdata[i];

        assert_int_equal(chunk->offset, offset + text->len);
        g_string_append_len(text, (char *)chunk->data.data, (gssize)chunk->data.len);
    }
    assert_string_equal(text->str, expected);
}

static uint64_t first_offset(const char *id)
{
    g_autoptr(GPtrArray) found = ledger_find(id, NULL);

    assert_int_equal(found->len, 1);
    const PbProcess *process = ((PbProcessRecord *)found->pdata[0])->process;
    assert_int_equal(process->output_truncated, process->first_offset > 0);
    return process->first_offset;
}

static void assert_ids(GPtrArray *records, const char *expected)
{
    g_autoptr(GString) ids = g_string_new(NULL);

    for (unsigned i = 0; i < records->len; i++)
        g_string_append(ids, ((PbProcessRecord *)records->pdata[i])->process->id);
    g_ptr_array_unref(records);
    assert_string_equal(ids->str, expected);
}

static void a_log_of_the_limit_is_whole_and_one_byte_more_is_cut(void **state)
{
    g_autofree char *text = g_strnfill(LOG_MAX, 'x');
    g_autoptr(GError) error = NULL;
    uint64_t offset = 0;

    PUT("a", .text = text);
    assert_int_equal(first_offset("a"), 0);
    assert_log("a", 0, text);
    PUT("a", .text = "x", .offset = LOG_MAX);
    assert_int_equal(first_offset("a"), 1);
    assert_log("a", 1, text);
    assert_null(ledger_read("a", &offset, false, &error));
    assert_error(&error, CODE_OUT_OF_RANGE, "offset 0 has expired: the log holds bytes 1 to 1001");
    g_ptr_array_unref(ledger_read("a", &offset, true, NULL));
    assert_int_equal(offset, 1);
    assert_log("a", LOG_MAX + 1, "");
    assert_null(ledger_read("a", &(uint64_t){ LOG_MAX + 2 }, true, &error));
    assert_error(&error, CODE_OUT_OF_RANGE, "past the end");
}

static void a_log_never_has_a_hole(void **state)
{
    PUT("a", .text = "lost");
    PUT("a", .text = "kept", .offset = 9);
    assert_int_equal(first_offset("a"), 9);
    assert_log("a", 9, "kept");
    PUT("a", .offset = 20);
    assert_int_equal(first_offset("a"), 20);
}

static uint64_t naive_tail(const GString *all, uint32_t lines)
{
    size_t first = all->len - MIN(all->len, LOG_MAX);
    size_t at = all->len;

    for (; lines && at > first; lines--)
        for (at--; at > first && all->str[at - 1] != '\n';)
            at--;
    return at;
}

static void reads_and_tails_agree_with_a_plain_string(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(4);
    g_autoptr(GString) all = g_string_new(NULL);

    for (int round = 0; round < 300; round++) {
        size_t before = all->len;
        uint32_t lines = g_rand_int_range(dice, 0, round % 5 ? 6 : 600);
        uint64_t offset;

        for (int count = g_rand_int_range(dice, 1, 30); count > 0; count--)
            g_string_append_c(all, "ab\n"[g_rand_int_range(dice, 0, 3)]);
        PUT("a", .text = all->str + before, .offset = before);
        assert_true(ledger_find_tail("a", lines, &offset, NULL));
        assert_int_equal(offset, naive_tail(all, lines));
        assert_log("a", offset, all->str + offset);
    }
}

static void the_oldest_that_has_ended_makes_room_among_its_own_kind(void **state)
{
    PUT("r");
    PUT("a", .ended = 1, .text = "gone");
    PUT("b", .ended = 1);
    for (char id[] = "0"; *id < '6'; ++*id)
        PUT(id, .ended = 1, .attached = true);
    assert_ids(ledger_list("sb", NULL), "rab345");
    PUT("c", .ended = 1);
    assert_ids(ledger_list("sb", NULL), "rb345c");

    for (char id[] = "m"; *id < 'q'; ++*id)
        PUT(id, id, "other", .ended = 1);
    assert_ids(ledger_list("sb", NULL), "rb345c");
    for (char id[] = "w"; *id < 'z'; ++*id)
        PUT(id, id, .ended = 1);
    assert_ids(ledger_list("sb", NULL), "r345c");
    assert_ids(ledger_list_running(NULL), "r");
}

static void a_trickle_is_bounded_and_costs_only_its_own_tenant(void **state)
{
    PUT("theirs", "sb1", "other", "safe");
    PUT("sibling", "sb2", .text = "old");
    for (int i = 0; i < 500; i++)
        PUT("a", .text = "x", .offset = i);
    assert_in_range(first_offset("a"), 100, 120);
    assert_log("sibling", 0, "old");
    for (int i = 0; i < 500; i++)
        PUT("b", "sb3", .text = "x", .offset = i);
    assert_int_equal(first_offset("sibling"), 3);
    assert_log("theirs", 0, "safe");
}

static void records_outlast_reopening_until_they_expire(void **state)
{
    g_autoptr(GError) error = NULL;

    PUT("a", .ended = 100, .text = "old");
    PUT("b", .ended = 200, .text = "new");
    PUT("c");
    assert_true(ledger_open(path, &limits, NULL) && ledger_expire(150, NULL));
    assert_ids(ledger_list("sb", NULL), "bc");
    assert_log("b", 0, "new");
    assert_null(ledger_read("a", &(uint64_t){ 0 }, true, &error));
    assert_error(&error, CODE_NOT_FOUND, "expired");
    assert_null(sql_open(path, "", "", 2, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "has format 1");
}

static bool files_hold(const char *text)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    const char *files[] = { path, log };
    bool found = false;

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *bytes = NULL;
        size_t size;

        assert_true(g_file_get_contents(files[i], &bytes, &size, NULL));
        found |= memmem(bytes, size, text, strlen(text)) != NULL;
    }
    return found;
}

static void a_purge_erases_only_the_earlier_tenant_of_that_name(void **state)
{
    static const struct ledger_limits roomy = { 1 << 20, 1 << 20, 1 << 24, 1 << 24, 1000, 1000 };
    g_autofree char *padding = g_strnfill(9000, 'x');
    g_autofree char *secret = g_strconcat("secret", padding, "secret", padding, NULL);

    assert_true(ledger_open(path, &roomy, NULL));
    PUT("o", "sb1", "other", "theirs", .created_us = 1);
    for (int i = 0; i < 250; i++) {
        g_autofree char *id = g_strdup_printf("%d,", i);

        PUT(id, .text = secret, .ended = i, .attached = i % 2, .created_us = 9);
    }
    PUT("n", .text = "the heir's", .created_us = 10);
    assert_ids(ledger_list_oldest(NULL), "o0,1,");
    assert_true(files_hold("secret"));
    assert_true(ledger_purge("acme", 10, NULL));
    assert_ids(ledger_list_oldest(NULL), "on");
    assert_ids(ledger_list("sb", NULL), "n");
    assert_log("o", 0, "theirs");
    assert_log("n", 0, "the heir's");
    assert_false(files_hold("secret"));
}

#define story(name) cmocka_unit_test_setup_teardown(name, open_fresh, remove_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_log_of_the_limit_is_whole_and_one_byte_more_is_cut),
        story(a_log_never_has_a_hole),
        story(reads_and_tails_agree_with_a_plain_string),
        story(the_oldest_that_has_ended_makes_room_among_its_own_kind),
        story(a_trickle_is_bounded_and_costs_only_its_own_tenant),
        story(records_outlast_reopening_until_they_expire),
        story(a_purge_erases_only_the_earlier_tenant_of_that_name),
    };

    return run_tests_on_loop(tests);
}
