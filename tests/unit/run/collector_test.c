#include "tests/unit/support.h"

#include "common/run/collector.h"

static void write_output(collector *collected, uint32_t fd, const char *data, size_t size)
{
    PbRunEvent event = PB_INIT(RunEvent);
    PbOutput output = PB_INIT(Output);

    output.fd = fd;
    output.data = (ProtobufCBinaryData){ size, (uint8_t *)data };
    event.event_case = PB_RUN_EVENT_OUTPUT;
    event.output = &output;
    collector_add(collected, &event);
}

static void a_character_split_between_events_is_whole(void **state)
{
    g_autoptr(collector) collected = collector_new();

    write_output(collected, 1, "\xe2\x82", 2);
    write_output(collected, 2, "!", 1);
    write_output(collected, 1, "\xac", 1);
    const PbRunResponse *response = collector_response(collected);
    assert_string_equal(response->stdout, "€");
    assert_string_equal(response->stderr, "!");
    assert_int_equal(response->stdout_bytes.len, 0);
}

static void output_that_is_not_text_comes_as_bytes_too(void **state)
{
    g_autoptr(collector) collected = collector_new();

    write_output(collected, 1, "x\0y\xff", 4);
    const PbRunResponse *response = collector_response(collected);
    assert_string_equal(response->stdout, "x\ufffdy\ufffd");
    assert_int_equal(response->stdout_bytes.len, 4);
    assert_memory_equal(response->stdout_bytes.data, "x\0y\xff", 4);
}

static void only_output_past_the_limit_is_cut(void **state)
{
    g_autoptr(collector) collected = collector_new();
    g_autofree char *plenty = g_strnfill(COLLECTED_MAX + 1, 'x');

    write_output(collected, 1, plenty, COLLECTED_MAX);
    write_output(collected, 2, plenty, COLLECTED_MAX + 1);
    const PbRunResponse *response = collector_response(collected);
    assert_false(response->stdout_truncated);
    assert_true(response->stderr_truncated);
    assert_int_equal(strlen(response->stdout), COLLECTED_MAX);
    assert_int_equal(strlen(response->stderr), COLLECTED_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_character_split_between_events_is_whole),
        cmocka_unit_test(output_that_is_not_text_comes_as_bytes_too),
        cmocka_unit_test(only_output_past_the_limit_is_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
