#include "common/daemon/metrics.h"

#include <string.h>

static const double bounds[] = { 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                 0.25,   0.5,   1,      2.5,   5,    10,    60 };
#define BOUNDS G_N_ELEMENTS(bounds)

struct series {
    const char *values[METRIC_LABELS_MAX];
    double number;               /* a histogram's sum */
    uint64_t counts[BOUNDS + 1]; /* not cumulative */
};

static GQueue metrics;
static GQueue readers; /* of struct deferred */

static int compare_values(const void *left, const void *right)
{
    const char *const *a = left, *const *b = right;

    return g_strcmp0(a[0], b[0]) ?: g_strcmp0(a[1], b[1]);
}

static struct series *series_of(struct metric *metric, const char *const *values)
{
    if (!metric->series) {
        metric->series = g_tree_new(compare_values);
        g_queue_push_tail(&metrics, metric);
    }
    struct series *series = g_tree_lookup(metric->series, values);
    if (series)
        return series;
    series = g_new0(struct series, 1);
    for (size_t i = 0; i < METRIC_LABELS_MAX; i++) {
        g_assert(!values[i] == !metric->labels[i]);
        series->values[i] = g_strdup(values[i]);
    }
    g_tree_insert(metric->series, series->values, series);
    return series;
}

void metric_record(struct metric *metric, const struct sample *sample)
{
    struct series *series =
        series_of(metric, (const char *[]){ sample->first_label, sample->second_label });
    size_t bucket = 0;

    series->number = sample->number + (sample->adds ? series->number : 0);
    if (metric->type != METRIC_HISTOGRAM)
        return;
    while (bucket < BOUNDS && sample->number > bounds[bucket])
        bucket++;
    series->counts[bucket]++;
}

void metrics_on_scrape(loop_fn fn, void *arg)
{
    g_queue_push_tail(&readers, g_memdup2(&(struct deferred){ fn, arg }, sizeof(struct deferred)));
}

static void append_label(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, "%s%s=\"", out->str[out->len - 1] == '"' ? "," : "{", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(out, '"');
}

/* bound is NULL but for a histogram's bucket. */
static void append_line(GString *out, const struct metric *metric, const struct series *series,
                        const char *suffix, const char *bound, double number)
{
    g_string_append_printf(out, "%s%s", metric->name, suffix);
    for (size_t i = 0; i < METRIC_LABELS_MAX && metric->labels[i]; i++)
        append_label(out, metric->labels[i], series->values[i]);
    if (bound)
        append_label(out, "le", bound);
    g_string_append_printf(out, "%s %.15g\n", bound || metric->labels[0] ? "}" : "", number);
}

static void append_histogram(GString *out, const struct metric *metric, const struct series *series)
{
    double count = 0;

    for (size_t i = 0; i <= BOUNDS; i++) {
        g_autofree char *bound = i < BOUNDS ? g_strdup_printf("%g", bounds[i]) : NULL;

        count += (double)series->counts[i];
        append_line(out, metric, series, "_bucket", bound ?: "+Inf", count);
    }
    append_line(out, metric, series, "_sum", NULL, series->number);
    append_line(out, metric, series, "_count", NULL, count);
}

static void append_metric(void *arg, void *out)
{
    static const char *const types[] = { "counter", "gauge", "histogram" };
    const struct metric *metric = arg;

    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
                           metric->name, types[metric->type]);
    for (GTreeNode *node = g_tree_node_first(metric->series); node; node = g_tree_node_next(node)) {
        const struct series *series = g_tree_node_value(node);

        if (metric->type == METRIC_HISTOGRAM)
            append_histogram(out, metric, series);
        else
            append_line(out, metric, series, "", NULL, series->number);
    }
}

char *metrics_render(void)
{
    GString *out = g_string_new(NULL);

    for (GList *link = readers.head; link; link = link->next) {
        const struct deferred *reader = link->data;

        reader->fn(reader->arg);
    }
    g_queue_foreach(&metrics, append_metric, out);
    return g_string_free(out, FALSE);
}
