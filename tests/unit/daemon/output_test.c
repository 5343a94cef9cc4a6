/* The text that Prometheus and log readers get. */
#include "tests/unit/support.h"

#include <string.h>
#include <sys/mman.h>

#include "common/base/fd.h"
#include "common/daemon/log.h"
#include "common/daemon/metrics.h"

static void assert_rendered(const char *part)
{
    g_autofree char *text = metrics_render();

    assert_string_equal(strstr(text, part) ? part : text, part);
}

static void counters_add_up_by_label_and_labels_stay_text(void **state)
{
    static struct metric calls = { METRIC_COUNTER, "calls_total", "Calls.", { "a", "b" } };

    metric_add(&calls, 1, "x", "y");
    metric_add(&calls, 1, "x", "\"\\\n");
    metric_add(&calls, 123456789012, "x", "y");
    assert_rendered("# HELP calls_total Calls.\n"
                    "# TYPE calls_total counter\n"
                    "calls_total{a=\"x\",b=\"\\\"\\\\\\n\"} 1\n"
                    "calls_total{a=\"x\",b=\"y\"} 123456789013\n");
}

static void count_scrapes(void *metric)
{
    static int scrapes;

    metric_set(metric, ++scrapes);
}

static void a_gauge_may_be_read_at_each_scrape(void **state)
{
    static struct metric scrapes = { METRIC_GAUGE, "scrapes", "Scrapes." };

    metrics_on_scrape(count_scrapes, &scrapes);
    assert_rendered("\nscrapes 1\n");
    assert_rendered("\nscrapes 2\n");
}

static void a_histograms_buckets_include_their_bounds_and_those_below(void **state)
{
    static struct metric waits = { METRIC_HISTOGRAM, "wait_seconds", "Waits." };

    metric_observe(&waits, 0.5);
    metric_observe(&waits, 0.75);
    metric_observe(&waits, 100);
    assert_rendered("wait_seconds_bucket{le=\"0.25\"} 0\n"
                    "wait_seconds_bucket{le=\"0.5\"} 1\n"
                    "wait_seconds_bucket{le=\"1\"} 2\n");
    assert_rendered("wait_seconds_bucket{le=\"60\"} 2\n"
                    "wait_seconds_bucket{le=\"+Inf\"} 3\n"
                    "wait_seconds_sum 101.25\n"
                    "wait_seconds_count 3\n");
}

static void a_log_line_keeps_text_readable_and_nothing_that_controls(void **state)
{
    scoped_fd int saved = dup(STDERR_FILENO);
    scoped_fd int captured = memfd_create("log", 0);
    char line[256] = "";

    dup2(captured, STDERR_FILENO);
    log_fields("info", "r-1", "café € \"\\\n\x1b[2J\xc2\x9b\xe2\x80\xa8\xff\xe2\x82",
               (const char *[]){ "bare", "a.b", "none", NULL, "forged", "x y=z", NULL });
    dup2(saved, STDERR_FILENO);
    assert_true(pread(captured, line, sizeof line - 1, 0) > 0);
    assert_string_equal(strchr(line, ' '),
                        " level=info request=r-1 msg=\"café € \\\"\\\\\\n\\x1b[2J\\xc2\\x9b"
                        "\\xe2\\x80\\xa8\\xff\\xe2\\x82\" bare=a.b forged=\"x y=z\"\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_add_up_by_label_and_labels_stay_text),
        cmocka_unit_test(a_gauge_may_be_read_at_each_scrape),
        cmocka_unit_test(a_histograms_buckets_include_their_bounds_and_those_below),
        cmocka_unit_test(a_log_line_keeps_text_readable_and_nothing_that_controls),
    };

    return run_tests_on_loop(tests);
}
