#include "tests/unit/etcd/server.h"

#include "scheduler/etcd/keys.h"
#include "scheduler/etcd/writer.h"
#include "tests/unit/ports.h"

/* A scheduler with a table for a core. */
typedef struct {
    const char *name;
    struct etcd *etcd;
    struct follower follower;
    GHashTable *records;
    unsigned lists;
    bool standing_by;
    fiber *candidate;
    reign *reign;
    writer *writer;
    size_t written, committed, transactions;
    GError *stall, *failure;
} member;

static void reset(void *arg)
{
    member *self = arg;

    self->lists++;
    g_hash_table_remove_all(self->records);
}

static bool apply(const char *key, GBytes *value, void *arg, GError **err)
{
    member *self = arg;

    if (g_str_equal(key, "poison"))
        return fail(err, CODE_DATA_LOSS, "cannot be read");
    if (value)
        g_hash_table_insert(self->records, g_strdup(key),
                            g_strndup(g_bytes_get_data(value, NULL), g_bytes_get_size(value)));
    else
        g_hash_table_remove(self->records, key);
    return true;
}

static void on_standing_by(void *arg)
{
    ((member *)arg)->standing_by = true;
}

static void on_committed(size_t count, void *arg)
{
    member *self = arg;

    self->committed += count;
    self->transactions++;
}

static void on_stalled(const GError *cause, void *arg)
{
    fail_with(&((member *)arg)->stall, cause);
}

static member *member_new(const char *name)
{
    member *self = g_new(member, 1);

    *self = (member){ name,
                      server.client,
                      { reset, apply, on_standing_by, self },
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return self;
}

static void member_free(member *self)
{
    fiber_stop(self->candidate);
    writer_stop(self->writer);
    reign_free(self->reign);
    g_hash_table_unref(self->records);
    g_clear_error(&self->stall);
    g_clear_error(&self->failure);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(member, member_free)

static void start_writer(member *self, int64_t history_ms)
{
    self->writer = writer_start(
        &(struct writer_config){ self->reign, on_committed, on_stalled, self, history_ms });
}

static void stand(void *arg)
{
    member *self = arg;

    self->reign = election_win(self->etcd, self->name, &self->follower, &self->failure);
    if (self->reign)
        start_writer(self, 60000);
}

static member *candidate(const char *name)
{
    member *self = member_new(name);

    self->candidate = fiber_spawn(stand, self);
    eventually(self->reign || self->standing_by || self->failure);
    return self;
}

/* Its lease is no longer renewed, as after kill -9. */
static void stop_renewing(member *self)
{
    g_clear_pointer(&self->reign->keeper, fiber_stop);
}

static void put(member *self, const char *key, const char *text)
{
    g_autoptr(GBytes) value = text ? g_bytes_new(text, strlen(text)) : NULL;

    self->written++;
    writer_add(self->writer, key, value);
}

static void settle(const member *self)
{
    eventually(self->committed == self->written);
}

static void assert_stored(const char *key, const char *expected)
{
    g_autofree char *whole_key = g_strconcat(STATE_PREFIX, key, NULL);
    g_autofree char *value = server_get(whole_key);

    assert_string_equal(value ? value : "(absent)", expected ? expected : "(absent)");
}

static void a_standby_follows_and_takes_over_when_the_lease_runs_out(void **state)
{
    g_autoptr(member) first = candidate("first");
    put(first, "before", "1");
    put(first, "doomed", "1");
    settle(first);
    g_autoptr(member) second = candidate("second");

    assert_null(second->reign);
    put(first, "after", "2");
    put(first, "doomed", NULL);
    settle(first);
    stop_renewing(first);
    eventually(second->reign);
    assert_true(second->reign->term > first->reign->term);
    assert_int_equal(second->lists, 1);
    assert_int_equal(g_hash_table_size(second->records), 2);
    assert_string_equal(g_hash_table_lookup(second->records, "after"), "2");
}

static void a_deposed_leader_changes_nothing(void **state)
{
    g_autoptr(member) old = candidate("same");
    stop_renewing(old);
    g_autoptr(member) restarted = candidate("same");

    /* Both expect the same version of the leader's key, so only the term tells them apart. */
    assert_false(restarted->standing_by);
    put(old, "key", "old");
    eventually(old->reign->over);
    assert_int_equal(old->committed, 0);
    assert_stored("key", NULL);
    put(restarted, "key", "new");
    settle(restarted);
    assert_stored("key", "new");
}

static void a_leader_learns_that_its_lease_is_gone(void **state)
{
    g_autoptr(member) leader = candidate("leader");

    PbEtcdLeaseId lease = PB_INIT(EtcdLeaseId);
    lease.id = leader->reign->lease;
    server_call(ETCD_REVOKE, &lease);
    eventually(leader->reign->over);
}

static void a_repeated_transaction_lands_once_and_a_late_one_never(void **state)
{
    g_autoptr(member) leader = candidate("leader");
    g_autoptr(member) retry = member_new("retry");
    g_autoptr(member) late = member_new("late");
    reign copy = *leader->reign;

    /* A new writer on the same reign sends what a copy of the first transaction would be. */
    put(leader, "key", "first");
    settle(leader);
    retry->writer = writer_start(
        &(struct writer_config){ &copy, on_committed, on_stalled, retry, .history_ms = 60000 });
    put(retry, "key", "copy");
    settle(retry);
    assert_stored("key", "first");

    put(leader, "key", NULL);
    settle(leader);
    late->writer = writer_start(
        &(struct writer_config){ &copy, on_committed, on_stalled, late, .history_ms = 60000 });
    put(late, "key", "copy");
    eventually(copy.over);
    assert_stored("key", NULL);
    g_clear_pointer(&retry->writer, writer_stop);
    g_clear_pointer(&late->writer, writer_stop);
}

static void floods_are_batched_within_etcds_limits_and_listed_in_pages(void **state)
{
    g_autoptr(member) leader = candidate("leader");
    g_autofree char *large = g_strnfill(200000, 'x');

    for (int i = 0; i < 5000; i++) {
        g_autofree char *key = g_strdup_printf("small/%d", i);

        put(leader, key, key);
    }
    for (int i = 0; i < 20; i++) {
        g_autofree char *key = g_strdup_printf("large/%d", i);

        put(leader, key, large);
    }
    put(leader, "twice", "1");
    put(leader, NULL, NULL);
    put(leader, "twice", NULL);
    put(leader, "twice", "3");
    settle(leader);
    assert_in_range(leader->transactions, 4, 10);

    g_autoptr(member) standby = candidate("standby");
    assert_int_equal(g_hash_table_size(standby->records), 5021);
    assert_string_equal(g_hash_table_lookup(standby->records, "small/4999"), "small/4999");
    assert_string_equal(g_hash_table_lookup(standby->records, "twice"), "3");
}

static void uncounted_writes_keep_their_place_and_can_be_waited_for(void **state)
{
    g_autoptr(member) leader = candidate("leader");

    put(leader, "first", "1");
    put(leader, "second", "2");
    writer_put(leader->writer, "first", NULL);
    assert_true(writer_sync(leader->writer, NULL));
    assert_int_equal(leader->committed, 2);
    assert_stored("first", NULL);
    assert_stored("second", "2");
}

static void pages_show_one_revision_whatever_is_written_meanwhile(void **state)
{
    g_autoptr(member) leader = candidate("leader");
    int64_t revision = 0;

    put(leader, "a", "1");
    put(leader, "b", "before");
    settle(leader);
    pb_free(etcd_page(server.client, STATE_PREFIX, STATE_END, &revision, NULL));
    put(leader, "b", "after");
    put(leader, "c", "after");
    settle(leader);
    g_autoptr(PbEtcdPage) page =
        etcd_page(server.client, STATE_PREFIX "a", STATE_END, &revision, NULL);

    assert_int_equal(page->n_pairs, 1);
    assert_int_equal(page->pairs[0]->value.len, strlen("before"));
    assert_memory_equal(page->pairs[0]->value.data, "before", strlen("before"));
}

/* Through the JSON gateway, since etcdctl can only disarm it. */
static void set_space_alarm(const char *action)
{
    g_autofree char *line = g_strdup_printf(
        "curl --silent --fail --noproxy * --cacert etcd-client/ca.crt --cert etcd-client/tls.crt "
        "--key etcd-client/tls.key --data {\"action\":\"%s\",\"memberID\":1,\"alarm\":\"NOSPACE\"} "
        "%s/v3/maintenance/alarm",
        action, server.url);
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);

    assert_int_equal(child_end(child_start(argv, G_SPAWN_STDOUT_TO_DEV_NULL), 0), 0);
}

static void a_full_etcd_says_what_to_do_and_loses_nothing(void **state)
{
    g_autoptr(member) leader = candidate("leader");

    set_space_alarm("ACTIVATE");
    put(leader, "key", "kept");
    eventually(leader->stall);
    set_space_alarm("DEACTIVATE");
    assert_error(&leader->stall, CODE_RESOURCE_EXHAUSTED, "etcdctl alarm disarm");
    settle(leader);
    assert_stored("key", "kept");
}

static bool is_compacted(int64_t revision)
{
    g_autoptr(GError) error = NULL;

    pb_free(etcd_read(server.client, "x", revision, &error));
    return error_code(error) == CODE_OUT_OF_RANGE;
}

static void a_watcher_that_missed_compacted_history_lists_again(void **state)
{
    g_autoptr(member) leader = candidate("leader");
    g_autoptr(member) away = member_new("away");
    g_auto(mirror) view = { server.client, &away->follower };

    writer_stop(leader->writer);
    start_writer(leader, 20);
    put(leader, "doomed", "1");
    settle(leader);
    assert_true(mirror_advance(&view, NULL));
    assert_true(g_hash_table_contains(away->records, "doomed"));
    put(leader, "doomed", NULL);
    settle(leader);
    eventually(is_compacted(view.revision));
    eventually((mirror_advance(&view, NULL), !g_hash_table_contains(away->records, "doomed")));
    assert_int_equal(away->lists, 2);
}

static void an_outage_stalls_writes_and_loses_none(void **state)
{
    g_autoptr(member) leader = candidate("leader");
    g_autoptr(member) standby = candidate("standby");

    server_kill();
    put(leader, "key", "kept");
    eventually(leader->stall);
    assert_error(&leader->stall, CODE_UNAVAILABLE, server.url);
    assert_int_equal(leader->committed, 0);
    server_start();
    settle(leader);
    assert_false(leader->reign->over);
    assert_stored("key", "kept");
    eventually(g_hash_table_contains(standby->records, "key"));
    assert_int_equal(standby->lists, 1);
}

static void a_dead_member_is_passed_over(void **state)
{
    static const char *urls[3];
    static struct etcd *etcd;
    g_autoptr(member) leader = member_new("leader");

    urls[0] = g_strdup_printf("https://127.0.0.1:%d", free_port());
    urls[1] = server.url;
    leader->etcd = etcd = etcd_new(urls, server.client_identity, NULL);
    stand(leader);
    put(leader, "key", "1");
    settle(leader);
}

static void a_record_that_cannot_be_read_stops_the_election(void **state)
{
    g_autoptr(member) leader = candidate("leader");
    put(leader, "poison", "1");
    settle(leader);
    g_autoptr(member) older = candidate("older");

    assert_error(&older->failure, CODE_DATA_LOSS, "cannot be read");
}

static void etcd_needs_https_and_its_own_authority(void **state)
{
    static const char *urls[2];
    static struct etcd *etcd;
    g_autoptr(GError) error = NULL;

    urls[0] = server.peer_url;
    assert_null(etcd_new(urls, server.client_identity, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "https://");

    urls[0] = server.url;
    g_autoptr(identity) other = identity_new_authority("cluster authority", NULL);
    g_autoptr(identity) stranger = identity_issue(other, API_IDENTITY, NULL, NULL);
    etcd = etcd_new(urls, stranger, NULL);
    assert_null(etcd_read(etcd, "x", 0, &error));
    assert_error(&error, CODE_UNAVAILABLE, "certificate");
}

#define story(test) cmocka_unit_test_setup_teardown(test, server_setup, server_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_standby_follows_and_takes_over_when_the_lease_runs_out),
        story(a_deposed_leader_changes_nothing),
        story(a_leader_learns_that_its_lease_is_gone),
        story(a_repeated_transaction_lands_once_and_a_late_one_never),
        story(floods_are_batched_within_etcds_limits_and_listed_in_pages),
        story(uncounted_writes_keep_their_place_and_can_be_waited_for),
        story(pages_show_one_revision_whatever_is_written_meanwhile),
        story(a_full_etcd_says_what_to_do_and_loses_nothing),
        story(a_watcher_that_missed_compacted_history_lists_again),
        story(an_outage_stalls_writes_and_loses_none),
        story(a_dead_member_is_passed_over),
        story(a_record_that_cannot_be_read_stops_the_election),
        story(etcd_needs_https_and_its_own_authority),
    };

    return run_tests_with_server(tests, G_N_ELEMENTS(tests));
}
