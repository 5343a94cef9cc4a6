/* Who is held back for whose sake. */
#include "tests/unit/support.h"

#include "api/server/pace.h"
#include "common/loop/fiber.h"

#define PER_SECOND 1000
#define BURST 250

static int set_up(void **state)
{
    pace_start(PER_SECOND);
    return 0;
}

/* How many calls a tenant that never pauses makes in that time, up to 100 in each ms. */
static int flood(const char *tenant, int64_t from, int64_t to)
{
    int count = 0;

    for (int64_t now = from; now < to; now++)
        for (int i = 0; i < 100 && pace_delay(tenant, now) == 0; i++, count++)
            pace_charge(tenant, 1, now);
    return count;
}

static void a_flood_is_paced_only_while_a_modest_tenant_is_about(void **state)
{
    assert_int_equal(flood("loud", 1000, 2000), 100000);
    pace_charge("quiet", 1, 2000);
    assert_in_range(flood("loud", 2000, 3000), PER_SECOND - 2, PER_SECOND + 2);
    assert_int_equal(pace_delay("quiet", 3000), 0);
    assert_in_range(flood("loud", 9000, 10000), PER_SECOND + BURST - 2, PER_SECOND + BURST + 2);
    assert_int_equal(flood("loud", 2000 + PACE_COMPANY_MS, 3000 + PACE_COMPANY_MS), 100000);
}

static void floods_do_not_slow_each_other_for_long(void **state)
{
    int64_t later = 2000 + PACE_COMPANY_MS;

    for (int64_t now = 1000; now < later; now += 50) {
        pace_charge("one", BURST, now);
        pace_charge("other", BURST, now);
    }
    assert_int_equal(flood("one", later, later + 10), 1000);
}

static void a_large_request_delays_its_tenants_next_and_nobody_elses(void **state)
{
    pace_charge("quiet", 1, 1000);
    pace_charge("loud", BURST + 500, 1000);
    assert_int_equal(pace_delay("loud", 1000), 500);
    assert_int_equal(pace_delay("loud", 1500), 0);
    assert_int_equal(pace_delay("quiet", 1000), 0);
    pace_charge("loud", 1000000, 2000);
    assert_int_equal(pace_delay("loud", 2000), 10000);
}

static void a_caller_of_no_tenant_slows_nobody(void **state)
{
    pace_charge("", 1, 1000);
    assert_int_equal(flood("loud", 1000, 2000), 100000);
}

static void refusals_earn_a_bounded_rest_and_cost_no_calls(void **state)
{
    int64_t rest = 0;

    for (int i = 0; i < 10000; i++)
        assert_int_equal(pace_refusal(NULL, 1000), 0);
    pace_charge("quiet", 1, 1000);
    for (int i = 0; i < 10000; i++)
        rest = pace_refusal("loud", 1000);
    assert_int_equal(rest, PACE_REST_MAX_MS);
    assert_int_equal(pace_delay("loud", 1000), 0);
    assert_int_equal(pace_refusal("quiet", 1000), 0);
    assert_int_equal(pace_refusal("loud", 1001 + BURST + PACE_REST_MAX_MS), 0);
}

static void a_pace_of_nothing_holds_nobody(void **state)
{
    pace_start(0);
    pace_charge("quiet", 1, 1000);
    assert_int_equal(flood("loud", 1000, 2000), 100000);
}

static GString *order;

static void call_as_loud(void *letter)
{
    g_string_append(order, pace_wait("loud", 1, NULL) ? letter : "-");
}

static void calls_go_in_order_and_one_that_leaves_holds_none_up(void **state)
{
    static char *const letters[] = { "a", "b", "c", "d" };
    fiber *calls[G_N_ELEMENTS(letters)];

    order = g_string_new(NULL);
    assert_true(pace_wait("quiet", 1, NULL));
    assert_true(pace_wait("loud", 1000000, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        calls[i] = fiber_spawn(call_as_loud, letters[i]);
    fiber_yield();
    assert_true(pace_wait("quiet", 1, NULL));
    fiber_stop(calls[2]);
    assert_string_equal(order->str, "-");
    /* As if the quiet one had last called long ago. */
    pace_charge("passer-by", 1, now_ms() - PACE_COMPANY_MS);
    pace_charge("another", 1, now_ms() - PACE_COMPANY_MS);
    fiber_stop(calls[0]);
    fiber_join(calls[1]);
    fiber_join(calls[3]);
    assert_string_equal(order->str, "--bd");
    g_string_free(order, TRUE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_flood_is_paced_only_while_a_modest_tenant_is_about, set_up),
        cmocka_unit_test_setup(floods_do_not_slow_each_other_for_long, set_up),
        cmocka_unit_test_setup(a_large_request_delays_its_tenants_next_and_nobody_elses, set_up),
        cmocka_unit_test_setup(refusals_earn_a_bounded_rest_and_cost_no_calls, set_up),
        cmocka_unit_test_setup(a_caller_of_no_tenant_slows_nobody, set_up),
        cmocka_unit_test_setup(a_pace_of_nothing_holds_nobody, set_up),
        cmocka_unit_test_setup(calls_go_in_order_and_one_that_leaves_holds_none_up, set_up),
    };

    return run_tests_on_loop(tests);
}
