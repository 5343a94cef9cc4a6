/* Whose calls the API server takes, and when it ends them. */
#include "tests/unit/api/world.h"

#include "api/server/allowance.h"
#include "api/server/keys.h"

static void assert_ends_for_its_key(stream *call, const char *part)
{
    GError *error = NULL;

    assert_null(stream_expect(call, PB_TYPE(RunEvent), &error));
    assert_error(&error, CODE_UNAUTHENTICATED, part);
    assert_soon(world.script.commands == 0);
}

static void assert_refused(const char *key)
{
    GError *error = call_as(key, METHOD_GET_SANDBOX);

    assert_error(&error, CODE_UNAUTHENTICATED, "no such key");
}

static void a_revoked_key_loses_its_streams_and_no_other_does(void **state)
{
    g_autoptr(stream) call = start_hanging();

    forget("key_ids", "reader");
    assert_runs("web");
    assert_int_equal(world.script.calls[METHOD_AUTHENTICATE], 0);
    assert_int_equal(world.script.commands, 1);
    world.script.refusing = true;
    forget("key_ids", "member");
    assert_ends_for_its_key(call, "no longer works");
    assert_refused(MEMBER_KEY);
}

static void a_changed_tenants_streams_end_only_if_their_keys_fail(void **state)
{
    g_autoptr(stream) call = start_hanging();

    forget("tenants", "acme");
    assert_soon(world.script.calls[METHOD_AUTHENTICATE] == 1);
    assert_runs("web");
    assert_int_equal(world.script.commands, 1);
    world.script.refusing = true;
    forget("tenants", "acme");
    assert_ends_for_its_key(call, "no such key");
    world.script.refusing = false;
    forget("tenants", "acme");
    assert_runs("web");
}

static void a_revocation_that_was_missed_is_found_on_the_next_link(void **state)
{
    g_autoptr(stream) call = start_hanging();

    world.script.refusing = true;
    change_leader();
    assert_ends_for_its_key(call, "no such key");
}

static void an_answer_that_crosses_a_revocation_lets_nobody_in(void **state)
{
    forget("tenants", "acme");
    world.script.revoke_across_answer = true;
    assert_refused(MEMBER_KEY);
    assert_refused(MEMBER_KEY);
    assert_int_equal(world.script.calls[METHOD_GET_SANDBOX], 0);
}

static void a_bad_key_is_asked_about_once(void **state)
{
    for (int i = 0; i < 10; i++)
        assert_refused(UNKNOWN_KEY);
    assert_int_equal(world.script.calls[METHOD_AUTHENTICATE], 1);
}

static void a_crowd_of_new_keys_is_bounded_and_does_not_shut_out_a_known_one(void **state)
{
    g_autoptr(GPtrArray) crowd = g_ptr_array_new_with_free_func((GDestroyNotify)stream_close);
    GError *error = NULL;

    hub_step_down(world.hub);
    for (int i = 0; i < 1100; i++) {
        g_autofree char *key = g_strdup_printf("pdk_f%047d", i);

        g_ptr_array_add(crowd, open_as(key, METHOD_GET_SANDBOX));
    }
    assert_null(stream_expect(crowd->pdata[crowd->len - 1], PB_TYPE(Sandbox), &error));
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, THROTTLED "keys not seen before");
    assert_runs("web");
}

static void a_tenant_has_only_so_many_calls_open(void **state)
{
    stream *calls[TENANT_CALLS];

    for (size_t i = 0; i < TENANT_CALLS; i++)
        calls[i] = start_hanging();
    GError *error = call_as(MEMBER_KEY, METHOD_GET_SANDBOX);
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, THROTTLED "tenant acme may have 8 calls open");
    for (size_t i = 0; i < TENANT_CALLS; i++)
        stream_close(calls[i]);
    assert_soon(world.script.commands == 0);
    assert_runs("web");
}

/* How many of a great many calls at one moment are let in. */
static int count_admitted(const char *who, uint32_t per_second, int64_t now)
{
    int count = 0;

    for (int i = 0; i < 1000; i++) {
        g_autoptr(allowance) call =
            allowance_enter(who, (struct limits){ per_second, 1 }, now, NULL);

        count += call != NULL;
    }
    return count;
}

static void a_rate_allows_a_burst_of_one_seconds_worth(void **state)
{
    assert_int_equal(count_admitted("a", 10, 5000), 10);
    assert_int_equal(count_admitted("b", 10, 5000), 10);
    assert_int_equal(count_admitted("a", 10, 5099), 0);
    assert_int_equal(count_admitted("a", 10, 5100), 1);
    assert_int_equal(count_admitted("a", 10, 5600), 5);
    assert_int_equal(count_admitted("a", 10, 9000000), 10);
    assert_int_equal(count_admitted("a", 2, 9001000), 2);
    assert_int_equal(count_admitted("a", 0, 9001000), 1000);
    assert_int_equal(count_admitted("a", UINT32_MAX, INT64_MAX), 1000);
}

static void another_tenants_changes_do_not_keep_a_key_out(void **state)
{
    forget("tenants", "acme");
    world.script.busy_neighbour = true;
    assert_runs("web");
    assert_int_equal(world.script.calls[METHOD_AUTHENTICATE], 1);
}

static void a_revoked_key_is_not_kept_in_memory(void **state)
{
    g_autofree char *hash = key_hash_of("Bearer " MEMBER_KEY, NULL);

    assert_non_null(keys_last_known(hash));
    forget("key_ids", "member");
    assert_null(keys_last_known(hash));
}

static void a_huge_request_never_reaches_the_scheduler(void **state)
{
    g_autofree char *name = g_strnfill(300000, 'a');
    GError *error = NULL;

    assert_null(run(name, "true", &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "limit is 256 KiB");
    assert_int_equal(world.script.calls[METHOD_ACQUIRE], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_revoked_key_loses_its_streams_and_no_other_does, set_up),
        cmocka_unit_test_setup(a_changed_tenants_streams_end_only_if_their_keys_fail, set_up),
        cmocka_unit_test_setup(a_revocation_that_was_missed_is_found_on_the_next_link, set_up),
        cmocka_unit_test_setup(an_answer_that_crosses_a_revocation_lets_nobody_in, set_up),
        cmocka_unit_test_setup(a_bad_key_is_asked_about_once, set_up),
        cmocka_unit_test_setup(a_crowd_of_new_keys_is_bounded_and_does_not_shut_out_a_known_one,
                               set_up),
        cmocka_unit_test_setup(a_tenant_has_only_so_many_calls_open, set_up),
        cmocka_unit_test_setup(a_rate_allows_a_burst_of_one_seconds_worth, set_up),
        cmocka_unit_test_setup(another_tenants_changes_do_not_keep_a_key_out, set_up),
        cmocka_unit_test_setup(a_revoked_key_is_not_kept_in_memory, set_up),
        cmocka_unit_test_setup(a_huge_request_never_reaches_the_scheduler, set_up),
    };

    return run_tests_on_loop(tests);
}
