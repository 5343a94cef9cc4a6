#include "tests/unit/support.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/loop/io.h"

struct sleeper {
    GError *error;
    char request_id[REQUEST_ID_MAX + 1];
};

static void sleep_for_an_hour(void *arg)
{
    struct sleeper *sleeper = arg;

    g_strlcpy(sleeper->request_id, fiber_request_id(), sizeof sleeper->request_id);
    fiber_sleep(3600000, &sleeper->error);
}

static void stopping_a_fiber_fails_its_wait(void **state)
{
    struct sleeper sleeper = { 0 };
    fiber *child = fiber_spawn(sleep_for_an_hour, &sleeper);

    fiber_yield();
    fiber_stop(child);
    assert_error(&sleeper.error, CODE_CANCELED, "cancelled");
}

static void a_child_has_its_parents_deadline_and_request_id(void **state)
{
    g_auto(fiber_scope) limit = fiber_limit(20);
    struct sleeper sleeper = { 0 };

    fiber_set_request_id("r-1");
    fiber_join(fiber_spawn(sleep_for_an_hour, &sleeper));
    assert_error(&sleeper.error, CODE_DEADLINE_EXCEEDED, "deadline");
    assert_string_equal(sleeper.request_id, "r-1");
}

static void an_inner_limit_cannot_outlast_an_outer_one(void **state)
{
    g_auto(fiber_scope) outer = fiber_limit(1000);
    int64_t deadline = fiber_deadline();
    {
        g_auto(fiber_scope) longer = fiber_limit(NO_DEADLINE);
        assert_int_equal(fiber_deadline(), deadline);
        g_auto(fiber_scope) shorter = fiber_limit(0);
        assert_false(fiber_check(NULL));
    }
    assert_int_equal(fiber_deadline(), deadline);
}

static void clean_up_after_cancellation(void *outcomes)
{
    fiber_sleep(3600000, NULL);
    {
        g_auto(fiber_scope) shield = fiber_shield(10000);
        ((bool *)outcomes)[0] = fiber_sleep(1, NULL);
    }
    ((bool *)outcomes)[1] = fiber_sleep(1, NULL);
}

static void a_shield_holds_cancellation_back(void **state)
{
    bool outcomes[] = { false, true };

    fiber_stop(fiber_spawn(clean_up_after_cancellation, outcomes));
    assert_true(outcomes[0]);
    assert_false(outcomes[1]);
}

struct counter {
    struct fiber_lock lock;
    int value;
};

static void add_slowly(void *arg)
{
    struct counter *counter = arg;

    fiber_lock(&counter->lock, NULL);
    int before = counter->value;
    fiber_yield();
    counter->value = before + 1;
    fiber_unlock(&counter->lock);
}

static void a_lock_is_held_across_waits(void **state)
{
    struct counter counter = { 0 };
    fiber *adders[200];

    for (size_t i = 0; i < G_N_ELEMENTS(adders); i++)
        adders[i] = fiber_spawn(add_slowly, &counter);
    for (size_t i = 0; i < G_N_ELEMENTS(adders); i++)
        fiber_join(adders[i]);
    assert_int_equal(counter.value, G_N_ELEMENTS(adders));
}

static bool block_and_fail(void *thread, GError **err)
{
    *(GThread **)thread = g_thread_self();
    g_usleep(20000);
    return fail(err, CODE_DATA_LOSS, "from a thread");
}

static void offloaded_work_finishes_whatever_the_deadline(void **state)
{
    g_auto(fiber_scope) limit = fiber_limit(1);
    GError *error = NULL;
    GThread *thread = NULL;

    assert_false(fiber_offload(block_and_fail, &thread, &error));
    assert_error(&error, CODE_DATA_LOSS, "from a thread");
    assert_ptr_not_equal(thread, g_thread_self());
}

#define FLOOD_SIZE ((size_t)1 << 20)

static void flood(void *pipe)
{
    g_autofree char *zeros = g_malloc0(FLOOD_SIZE);

    io_write(pipe, zeros, FLOOD_SIZE, NULL);
    io_close(pipe);
}

static void a_write_waits_for_its_reader(void **state)
{
    int ends[2];
    char buffer[4096];
    size_t total = 0;

    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    g_autoptr(io) reader = io_new(ends[0], NULL);
    g_autoptr(fiber) writer = fiber_spawn(flood, io_new(ends[1], NULL));
    for (size_t size = sizeof buffer; io_read(reader, buffer, &size, NULL) && size;
         size = sizeof buffer)
        total += size;
    assert_int_equal(total, FLOOD_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stopping_a_fiber_fails_its_wait),
        cmocka_unit_test(a_child_has_its_parents_deadline_and_request_id),
        cmocka_unit_test(an_inner_limit_cannot_outlast_an_outer_one),
        cmocka_unit_test(a_shield_holds_cancellation_back),
        cmocka_unit_test(a_lock_is_held_across_waits),
        cmocka_unit_test(offloaded_work_finishes_whatever_the_deadline),
        cmocka_unit_test(a_write_waits_for_its_reader),
    };

    return run_tests_on_loop(tests);
}
