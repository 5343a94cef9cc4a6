/* The API server's parts that need no network. */
#include "tests/unit/support.h"

#include <math.h>

#include "api/server/cache.h"
#include "api/server/events.h"
#include "common/base/validate.h"
#include "common/run/request.h"

static void assert_refused(PbRunRequest command, const char *part)
{
    GError *error = NULL;

    assert_false(command_prepare(&command, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, part);
}

static void a_command_is_one_thing_with_a_sane_timeout(void **state)
{
    PbRunRequest command = PB_INIT(RunRequest);

    assert_refused(command, "exactly one");
    command.n_argv = 1;
    command.argv = (char *[]){ "" };
    assert_refused(command, "name a program");
    command.cmd = "true";
    assert_refused(command, "exactly one");
    command.n_argv = 0;
    assert_true(command_prepare(&command, NULL));
    assert_true(command.timeout_seconds == 60);
    command.timeout_seconds = 0;
    assert_true(command_prepare(&command, NULL));
    assert_true(command.timeout_seconds == 0);
    command.timeout_seconds = -1;
    assert_refused(command, "timeout");
    command.timeout_seconds = NAN;
    assert_refused(command, "timeout");
}

static void what_linux_would_refuse_is_refused_first(void **state)
{
    g_autofree char *over = g_strnfill(ARGUMENT_MAX, 'x');
    char *most = over + 1;
    char *argv[] = { most, most, most, most, most, most, most, most, over };
    PbRunRequestEnvEntry entry = PB_INIT(RunRequestEnvEntry);
    PbRunRequest command = PB_INIT(RunRequest);

    command.argv = argv;
    command.n_argv = 9;
    assert_refused(command, "128 KiB");
    command.n_argv = 8;
    assert_refused(command, "1 MiB");
    command.n_argv = 7;
    assert_true(command_prepare(&command, NULL));
    command.workdir = over + ARGUMENT_MAX - 256;
    assert_refused(command, "workdir");
    command.env = (PbRunRequestEnvEntry *[]){ &entry };
    command.n_env = 1;
    entry.key = "A=B";
    assert_refused(command, "\"A=B\" is not a variable name");
    entry.key = "A";
    entry.value = most;
    assert_refused(command, "env: A is over");
}

#define ADMITS(events, literal) admits(events, literal, sizeof(literal) - 1)
#define STDOUT_AT_0 "\x12\x05\x08\x01\x1a\x01x"
#define STDOUT_AT_1 "\x12\x07\x08\x01\x10\x01\x1a\x01x"
#define EXITED "\x1a\x02\x10\x01"

static bool admits(struct events *events, const char *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(PbRunEvent) event = events_admit(events, bytes, NULL);

    return event != NULL;
}

static void a_guest_may_send_output_in_order_and_then_one_ending(void **state)
{
    struct events events = { 0 };

    assert_false(ADMITS(&events, STDOUT_AT_1));
    assert_true(ADMITS(&events, STDOUT_AT_0));
    assert_false(ADMITS(&events, STDOUT_AT_0));
    assert_true(ADMITS(&events, STDOUT_AT_1));
    assert_false(events_check_complete(&events, NULL));
    assert_true(ADMITS(&events, EXITED));
    assert_true(events_check_complete(&events, NULL));
    assert_false(ADMITS(&events, EXITED));
}

static void a_guest_may_send_nothing_else(void **state)
{
    struct events events = { 0 };

    assert_false(ADMITS(&events, ""));
    assert_false(ADMITS(&events, "\xff"));
    assert_false(ADMITS(&events, "\x0a\x00"));                     /* started */
    assert_false(ADMITS(&events, "\x0a\x00" STDOUT_AT_0));         /* the same, hidden */
    assert_false(ADMITS(&events, STDOUT_AT_0 "\x78\x01"));         /* an unknown field */
    assert_false(ADMITS(&events, "\x12\x02\x08\x03"));             /* descriptor 3 */
    assert_false(ADMITS(&events, "\x1a\x02\x10\x09"));             /* reason 9 */
    assert_false(ADMITS(&events, "\x1a\x05\x08\x80\x02\x10\x01")); /* exit code 256 */
}

static void the_cache_forgets_by_subject_and_by_disuse(void **state)
{
    g_autoptr(GBytes) answer = g_bytes_new_take(g_malloc0(10000), 10000);
    static struct cache cache = { .size_max = 35000 };

    cache_put(&cache, "by name", "sb-1", answer);
    cache_put(&cache, "by id", "sb-1", answer);
    cache_put(&cache, "idle", "sb-2", answer);
    cache_put(&cache, "by id", "sb-1", answer);
    assert_non_null(cache_get(&cache, "by name"));
    cache_put(&cache, "new", "sb-3", answer);
    assert_null(cache_get(&cache, "idle"));
    assert_non_null(cache_get(&cache, "by id"));
    cache_forget(&cache, "sb-1");
    assert_null(cache_get(&cache, "by name"));
    assert_null(cache_get(&cache, "by id"));
    assert_non_null(cache_get(&cache, "new"));
    cache_forget_all(&cache);
    assert_int_equal(cache.size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_is_one_thing_with_a_sane_timeout),
        cmocka_unit_test(what_linux_would_refuse_is_refused_first),
        cmocka_unit_test(a_guest_may_send_output_in_order_and_then_one_ending),
        cmocka_unit_test(a_guest_may_send_nothing_else),
        cmocka_unit_test(the_cache_forgets_by_subject_and_by_disuse),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
