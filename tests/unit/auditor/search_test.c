#include <unistd.h>

#include "tests/unit/auditor/world.h"

#define REQUEST(...)                                                                               \
    ((PbListAuditRequest){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(ListAuditRequest)), __VA_ARGS__ })

/* The last two are in one group of the index. */
static char *const tenants[] = { "", "acme", "Aa", "BB" };
static char *const sandboxes[] = { "", "sb-1", "sb-11" };
static char *const names[] = { "", "web", "sb-1x" };

static int64_t time_of(const PbAuditEntry *entry)
{
    return entry->time->seconds * G_USEC_PER_SEC + entry->time->nanos / 1000;
}

/* Three writers over three hours, with times that collide. Each record's count is its own. */
static GArray *write_history(GRand *dice, int64_t start_us)
{
    static const char *const chains[] = { "api.0000000000000000", "api.1111111111111111",
                                          "node-n1.2222222222222222" };
    GArray *all = g_array_new(FALSE, FALSE, sizeof(PbAuditRecord));

    for (size_t writer = 0; writer < G_N_ELEMENTS(chains); writer++) {
        struct scribe scribe = scribe_new(chains[writer]);

        for (int64_t batch = 0; batch < 12; batch++) {
            unsigned first = all->len;

            for (int left = g_rand_int_range(dice, 1, 9); left; left--) {
                int box = g_rand_int_range(dice, 0, 3);
                PbAuditRecord record =
                    RECORD(start_us + batch / 4 * HOUR_US +
                               (batch % 4 * 5 + g_rand_int_range(dice, 0, 8)) * G_USEC_PER_SEC,
                           g_rand_int_range(dice, 1, 4), tenants[g_rand_int_range(dice, 0, 4)],
                           sandboxes[box], names[box], .count = all->len);

                g_array_append_val(all, record);
            }
            scribe_ship(&scribe, &g_array_index(all, PbAuditRecord, first), all->len - first);
        }
        assert_true(archive_compact(&scribe.chain, hour_of(start_us) + (int64_t)writer, NULL));
    }
    return all;
}

static bool matches(const PbAuditRecord *record, const char *tenant,
                    const PbListAuditRequest *asked)
{
    int64_t second = record->time_us / G_USEC_PER_SEC;

    return (!*tenant || g_str_equal(tenant, record->tenant)) &&
           (!*asked->sandbox || g_str_equal(asked->sandbox, record->sandbox_id) ||
            g_str_equal(asked->sandbox, record->sandbox_name)) &&
           (!asked->n_types || asked->types[0] == record->type) &&
           (!asked->since || second >= asked->since->seconds) &&
           (!asked->until || second < asked->until->seconds);
}

static void pages_of_any_size_give_each_match_once_newest_first(void **state)
{
    static const int64_t budgets[] = { 1, 20000, PAGE_BUDGET };
    g_autoptr(GRand) dice = g_rand_new_with_seed(5);
    int64_t start_us = (world.hour - 5) * HOUR_US;
    g_autoptr(GArray) all = write_history(dice, start_us);

    assert_int_equal(group_of("Aa"), group_of("BB"));
    for (int round = 0; round < 120; round++) {
        const char *tenant = tenants[g_rand_int_range(dice, 0, 4)];
        PbTimestamp since = PB_INIT(Timestamp), until = PB_INIT(Timestamp);
        PbListAuditRequest asked =
            REQUEST(g_rand_int_range(dice, 0, 12), "", "",
                    (g_rand_boolean(dice) ? sandboxes : names)[g_rand_int_range(dice, 0, 2)],
                    g_rand_boolean(dice), &(PbAuditType){ g_rand_int_range(dice, 1, 4) },
                    g_rand_boolean(dice) ? &since : NULL, g_rand_boolean(dice) ? &until : NULL);
        g_autofree bool *seen = g_new0(bool, all->len);

        since.seconds = start_us / G_USEC_PER_SEC + g_rand_int_range(dice, 0, 25);
        until.seconds = since.seconds + (int64_t)g_rand_int_range(dice, 0, 3) * 3600 + 5;
        world.auditor.budget = budgets[round % 3];
        g_autoptr(GPtrArray) found = search_all((struct reader){ tenant }, asked, NULL);
        for (unsigned i = 0; i < found->len; i++) {
            const PbAuditEntry *entry = found->pdata[i];

            assert_true(!i || time_of(entry) <= time_of(found->pdata[i - 1]));
            assert_false(seen[entry->count]);
            seen[entry->count] = true;
        }
        for (unsigned i = 0; i < all->len; i++)
            assert_int_equal(seen[i],
                             matches(&g_array_index(all, PbAuditRecord, i), tenant, &asked));
    }
}

static void a_tenant_does_not_see_its_namesakes_entries(void **state)
{
    struct scribe scribe = scribe_new("api.0000000000000000");
    int64_t born = world.hour * HOUR_US + 100;
    PbAuditRecord records[] = {
        RECORD(born - 2, .tenant = "acme", .target = "old, and not marked"),
        RECORD(born - 1, .tenant = "acme", .target = "new, by a slow clock",
               .tenant_created_us = born),
        RECORD(born + 1, .tenant = "acme", .target = "old, and late", .tenant_created_us = 5),
        RECORD(born + 2, .tenant = "acme", .target = "new, and not marked"),
    };

    scribe_ship(&scribe, records, G_N_ELEMENTS(records));
    g_autoptr(GPtrArray) own =
        search_all((struct reader){ "acme", born }, REQUEST(.sandbox = ""), NULL);
    g_autoptr(GPtrArray) operators =
        search_all((struct reader){ "acme" }, REQUEST(.sandbox = ""), NULL);
    assert_int_equal(own->len, 2);
    for (unsigned i = 0; i < own->len; i++) {
        const PbAuditEntry *entry = own->pdata[i];

        assert_true(g_str_has_prefix(entry->target, "new"));
        assert_int_equal(entry->sequence, 0);
    }
    assert_int_equal(operators->len, 4);
}

/* A search that read it would say so. */
static void spoil(const char *key)
{
    unlink(in_store(key));
    assert_true(g_file_set_contents_full(in_store(key), "x", 1, 0, 0600, NULL));
}

static void a_search_reads_only_where_its_entries_can_be(void **state)
{
    struct scribe busy = scribe_new("api.0000000000000000");
    struct scribe own = scribe_new("scheduler.1111111111111111");
    int64_t now = world.hour * HOUR_US;
    PbTimestamp since = PB_INIT(Timestamp);
    PbListAuditRequest newest = REQUEST(2, "", "", "");

    spoil(scribe_write(&busy, now - 3 * HOUR_US, 1));
    scribe_ship(&own, &RECORD(now - HOUR_US, .tenant = "acme", "sb-1", .action = "created"), 1);
    scribe_ship(&own, &RECORD(now, .tenant = "quiet"), 1);
    scribe_write(&busy, now, 3);
    since.seconds = (now - 2 * HOUR_US) / G_USEC_PER_SEC;

    g_autoptr(PbListAuditResponse) page =
        auditor_search(&world.auditor, (struct reader){ "" }, &newest, NULL);
    g_autoptr(GPtrArray) of_tenant =
        search_all((struct reader){ "quiet" }, REQUEST(.sandbox = ""), NULL);
    g_autoptr(GPtrArray) of_sandbox =
        search_all((struct reader){ "acme" }, REQUEST(.sandbox = "sb-1"), NULL);
    g_autoptr(GPtrArray) recent =
        search_all((struct reader){ "acme" }, REQUEST(.sandbox = "", .since = &since), NULL);
    assert_false(page->damaged);
    assert_int_equal(page->n_entries, 2);
    assert_int_equal(of_tenant->len, 1);
    assert_int_equal(of_sandbox->len, 1);
    assert_int_equal(recent->len, 4);
}

static void bad_tokens_and_ranges_are_refused(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) anchors = anchors_copy(world.core, 0);
    PbTimestamp early = PB_INIT(Timestamp), late = PB_INIT(Timestamp);

    early.seconds = INT64_MIN;
    late.seconds = INT64_MAX;
    assert_null(auditor_search(&world.auditor, (struct reader){ "" }, &REQUEST(0, "1.x"), &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "page_token");
    assert_null(auditor_search(&world.auditor, (struct reader){ "" },
                               &REQUEST(0, "", .since = &late, .until = &early), &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "swap");
    assert_null(auditor_verify(&world.auditor, anchors, "what", &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "page_token");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(pages_of_any_size_give_each_match_once_newest_first),
        story(a_tenant_does_not_see_its_namesakes_entries),
        story(a_search_reads_only_where_its_entries_can_be),
        story(bad_tokens_and_ranges_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
