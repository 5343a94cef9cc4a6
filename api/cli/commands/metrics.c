/* metrics: what running sandboxes use now, or what one has used lately. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"

#define LIMIT_MAX 1000

static struct {
    char *since, *sort, *limit, *node;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("node", &given.node, "NODE", "Only those on this node"),
    OPTION_TEXT("sort", &given.sort, "cpu|memory|disk", "What the first use most of (cpu)"),
    OPTION_TEXT("limit", &given.limit, "COUNT", "Show this many (100)"),
    OPTION_TEXT("since", &given.since, "WHEN", "For one sandbox: from this UTC time, or 2m ago"),
    { 0 },
};

static const char *share(uint64_t used, uint64_t size)
{
    return cell("%s of %s", describe_bytes(used), describe_size(size >> 20));
}

static void add_figures(table *rows, const char *first, const PbSandboxMetrics *of,
                        const PbMetricsSample *sample)
{
    table_add(rows, first, cell("%.2f of %g", sample->cpus_used, of->cpus),
              share(sample->memory_used_bytes, of->memory_bytes),
              describe_bytes(sample->memory_cache_bytes),
              share(sample->disk_used_bytes, of->disk_bytes), NULL);
}

static void add_history(table *rows, const void *message)
{
    const PbSandboxMetrics *one = message;

    for (size_t i = 0; i < one->n_samples; i++) {
        g_autofree char *time = describe_time(one->samples[i]->time, "-");

        add_figures(rows, time, one, one->samples[i]);
    }
}

static void add_latest(table *rows, const void *message)
{
    const PbListMetricsResponse *all = message;

    for (size_t i = 0; i < all->n_sandboxes; i++) {
        const PbSandboxMetrics *one = all->sandboxes[i];

        if (one->n_samples)
            add_figures(rows, *one->name ? one->name : one->id, one, one->samples[0]);
    }
}

static bool show_one(const struct invocation *call, char *target, GError **err)
{
    static const struct view view = { "TIME CPUS MEMORY CACHE DISK", add_history };
    PbGetMetricsRequest request = PB_INIT(GetMetricsRequest);
    PbTimestamp since = PB_INIT(Timestamp);

    request.sandbox = target;
    request.since = &since;
    return parse_time("--since", given.since, &since.seconds, err) &&
           client_print(call->json, METHOD_GET_METRICS, &request, &view, err);
}

static bool show_all(const struct invocation *call, const pairs *labels, GError **err)
{
    static const struct view view = { "SANDBOX CPUS MEMORY CACHE DISK", add_latest };
    PbListMetricsRequest request = PB_INIT(ListMetricsRequest);
    uint64_t limit = 0;

    if (!parse_word("--sort", given.sort, PB_TYPE(MetricsOrder), &request.order, err) ||
        !parse_count("--limit", given.limit, 1, LIMIT_MAX, &limit, err) ||
        !parse_text("--node", given.node, &request.node, err))
        return false;
    request.limit = limit;
    PAIRS_LEND(&request, labels, labels);
    g_autoptr(PbListMetricsResponse) reply = client_call_once(METHOD_LIST_METRICS, &request, err);
    if (!reply)
        return false;
    for (size_t i = 0; i < reply->n_silent_nodes; i++)
        say("node %s did not answer, so its sandboxes are left out", reply->silent_nodes[i]);
    if (reply->running > reply->n_sandboxes && !call->json)
        say("these are %zu of %u; see more with --limit", reply->n_sandboxes, reply->running);
    print_one(call->json, &view, reply);
    return true;
}

static bool metrics(struct invocation *call, GError **err)
{
    g_autoptr(pairs) labels = read_filter(err);
    char *target = NULL;

    if (!labels || !read_target(call, &target, err))
        return false;
    if (target && (labels->len || given.node || given.sort || given.limit))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--label, --node, --sort and --limit choose among sandboxes; leave them or the "
                    "sandbox out");
    if (!target && given.since)
        return fail(err, CODE_INVALID_ARGUMENT, "--since is for one sandbox; give --name or an id");
    return target ? show_one(call, target, err) : show_all(call, labels, err);
}

const struct command metrics_command = {
    .name = "metrics",
    .summary = "Show the CPU, memory and disk that sandboxes use, or one's last minutes",
    .usage = "[--name NAME | ID] [OPTIONS]",
    .example = "paddock metrics --sort memory --limit 10",
    .options = { name_options, filter_options, options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = metrics,
};
