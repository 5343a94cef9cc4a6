/* Anchors, retention, and what the core tells the audit log. */
#include "scheduler/core/audit/anchors.h"
#include "tests/unit/core/story.h"

#define HOUR 1000000

static uint8_t macs[2 * DIGEST_SIZE] = { 1, [DIGEST_SIZE] = 2 };

static struct sim_call *anchor(uint32_t link, const char *chain, struct head from,
                               uint64_t sequence, int64_t hour)
{
    return settled(sim_send(link, METHOD_ANCHOR_CHAIN,
                            MESSAGE(AnchorChainRequest, (char *)chain, { DIGEST_SIZE, from.digest },
                                    { sizeof macs, macs }, sequence, hour)));
}

static struct head anchor_of(const char *chain)
{
    g_autoptr(GHashTable) all = anchors_copy(sim.core, 0);
    const struct anchorage *found = g_hash_table_lookup(all, chain);

    return found ? found->anchor : (struct head){ 0 };
}

static void an_anchor_only_moves_forward_and_outlasts_its_leader(void **state)
{
    const char *chain = "api.0123456789abcdef";
    struct head start = { 0 }, expected = { 0 };

    reply_of(anchor(sim.api_link, chain, start, 10, HOUR));
    sim_fail_over_and_gather();
    struct head at = anchor_of(chain);
    digest_advance(expected.digest, macs);
    digest_advance(expected.digest, macs + DIGEST_SIZE);
    assert_memory_equal(at.digest, expected.digest, DIGEST_SIZE);
    assert_failed(anchor(sim.api_link, chain, start, 20, HOUR), CODE_ABORTED, "forward");
    assert_failed(anchor(sim.api_link, chain, at, 10, HOUR), CODE_ABORTED, "forward");
    assert_failed(anchor(sim.api_link, chain, at, 20, HOUR - 1), CODE_ABORTED, "forward");
    reply_of(anchor(sim.api_link, chain, at, 20, HOUR));
    assert_int_equal(anchor_of(chain).sequence, 20);
}

static void a_node_has_only_its_own_chains_and_only_so_many(void **state)
{
    static const struct secret_key root = { { 1 } };
    const struct sim_node *one = sim_add_node(1), *other = sim_add_node(1);
    g_autofree char *writer = writer_of_peer(one->name);
    g_autofree char *theirs = g_strdup_printf("node-%s.%016x", other->name, 0);
    g_autofree char *odd = g_strconcat(writer, ".../../0123456789", NULL);
    const char *foreign[] = { theirs, odd, "api.0123456789abcdef", "scheduler.0123456789abcdef" };
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++) {
        assert_failed(anchor(one->link, foreign[i], (struct head){ 0 }, 1, HOUR),
                      CODE_PERMISSION_DENIED, "not a chain of");
        assert_null(chain_open(sim.core, &root, writer, foreign[i], 0, &error));
        assert_error(&error, CODE_PERMISSION_DENIED, "not a chain of");
    }
    for (int i = 0; i <= 100; i++) {
        g_autofree char *own = g_strdup_printf("%s.%016x", writer, i);

        assert_int_equal(error_code(anchor(one->link, own, (struct head){ 0 }, 1, HOUR)->error),
                         i < 100 ? CODE_OK : CODE_RESOURCE_EXHAUSTED);
    }
    reply_of(anchor(other->link, theirs, (struct head){ 0 }, 1, HOUR));
}

static struct sim_call *keep_for(uint32_t seconds)
{
    return OPERATE(UPDATE_AUDIT_SETTINGS, AuditSettings, PB_AUDIT_SETTINGS_RETENTION_SECONDS,
                   .retention_seconds = seconds);
}

static void what_has_expired_stays_expired(void **state)
{
    const char *chain = "api.0123456789abcdef";

    assert_int_equal(audit_first_hour(sim.core, HOUR * HOUR_US), HOUR - 90 * 24);
    assert_failed(keep_for(59), CODE_INVALID_ARGUMENT, "at least an hour");
    reply_of(keep_for(7200));
    reply_of(keep_for(0));
    int64_t first = audit_first_hour(sim.core, HOUR * HOUR_US);
    assert_in_range(first, 1, HOUR - 90 * 24 - 1);
    assert_int_equal(audit_first_hour(sim.core, 0), first);

    reply_of(anchor(sim.api_link, chain, (struct head){ 0 }, 1, first + 3));
    anchors_drop_expired(sim.core);
    assert_int_equal(anchor_of(chain).sequence, 1);
    reply_of(keep_for(3600));
    sim_jump_ms((int64_t)4 * 3600 * 1000);
    anchors_drop_expired(sim.core);
    assert_int_equal(anchor_of(chain).sequence, 0);
}

static void a_landmark_is_never_far_from_the_oldest_hour_that_is_kept(void **state)
{
    const char *chain = "api.0123456789abcdef";

    reply_of(keep_for(16 * 3600));
    for (uint64_t sequence = 1; sequence <= 60; sequence++) {
        int64_t now_us = sim_wall_us(), first = audit_first_hour(sim.core, now_us);

        reply_of(anchor(sim.api_link, chain, anchor_of(chain), sequence, hour_of(now_us)));
        g_autoptr(GHashTable) all = anchors_copy(sim.core, now_us);
        const struct anchorage *found = g_hash_table_lookup(all, chain);
        if (sequence > 20)
            assert_in_range(found->landmark.hour, first, first + 3);
        sim_jump_ms((int64_t)3600 * 1000);
    }
}

static void what_no_caller_asked_for_is_told_too(void **state)
{
    struct sim_node *node = sim_add_node(5);

    created("short");
    reply_of(sim_destroy("short"));
    reply_of(CREATE("brief", .timers = MESSAGE(Timers, LIFETIME(1))));
    sim_pass_ms(3000);
    created("unlucky");
    sim_wipe(node);
    sim_settle();
    assert_string_equal(sim.audited->str, "short created by a key; short destroyed by a key; "
                                          "brief created by a key; brief expired; "
                                          "unlucky created by a key; unlucky lost; ");
}

static void only_an_operator_may_ask_for_another_tenants_entries(void **state)
{
    const char *admin = sim_add_tenant("nosy"), *tenant = "";
    g_autoptr(GError) error = NULL;
    int64_t created_us;

    sim_add_tenant("victim");
    assert_true(audit_scope(sim.core, admin, &tenant, &created_us, NULL));
    assert_string_equal(tenant, "nosy");
    assert_true(created_us > 0);
    for (int real = 0; real < 2; real++) {
        tenant = real ? "victim" : "nobody";
        assert_false(audit_scope(sim.core, admin, &tenant, &created_us, &error));
        assert_error(&error, CODE_NOT_FOUND, "no tenant");
    }
    assert_false(audit_scope(sim.core, "alice", &tenant, &created_us, &error));
    assert_error(&error, CODE_PERMISSION_DENIED, "admin");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(an_anchor_only_moves_forward_and_outlasts_its_leader),
        story(a_node_has_only_its_own_chains_and_only_so_many),
        story(what_has_expired_stays_expired),
        story(a_landmark_is_never_far_from_the_oldest_hour_that_is_kept),
        story(what_no_caller_asked_for_is_told_too),
        story(only_an_operator_may_ask_for_another_tenants_entries),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
