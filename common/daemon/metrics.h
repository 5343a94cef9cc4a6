/*
 * Figures for Prometheus. A program defines each one as a static, and uses it on the loop thread:
 *
 *     static struct metric calls = { METRIC_COUNTER, "paddock_api_calls_total", "Calls that
 * ended.", { "method", "code" } }; metric_add(&calls, 1, "Run", "ok");
 *
 * A series appears with its first use, so add 0 at the start to one that alerts depend on.
 */
#pragma once

#include "common/loop/loop.h"

#define METRIC_LABELS_MAX 2

enum metric_type {
    METRIC_COUNTER, /* its name ends in _total */
    METRIC_GAUGE,
    METRIC_HISTOGRAM, /* of seconds, from 0.0005 to 60 */
};

struct metric {
    enum metric_type type;
    const char *name; /* in base units: _seconds, _bytes */
    const char *help; /* one line, with no backslash */
    const char *labels[METRIC_LABELS_MAX];
    GTree *series;
};

/*
 * After the number comes one value for each label. A series is never dropped, so the values must
 * be few: no ids, and no names that tenants choose.
 */
#define metric_add(metric, ...) metric_record(metric, &(struct sample){ true, __VA_ARGS__ })
#define metric_set(metric, ...) metric_record(metric, &(struct sample){ false, __VA_ARGS__ })
#define metric_observe metric_add

struct sample {
    bool adds;
    double number;
    const char *first_label;
    const char *second_label;
};

void metric_record(struct metric *metric, const struct sample *sample);

/* For figures that are cheaper read than kept: fn sets them before each scrape, without waiting. */
void metrics_on_scrape(loop_fn fn, void *arg);

/* All of them, in Prometheus's text format. */
char *metrics_render(void);
