#include "api/cli/top/panes.h"

#include "api/calls/replies.h"
#include "api/cli/views/describe.h"

/* cell() would keep every figure that was ever shown. */
#define TEXT(...) g_strdup_printf(__VA_ARGS__)
#define CELLS(...) cells_of((char *[]){ __VA_ARGS__, NULL })

const char *const order_names[] = { "cpu", "memory", "disk", "name", "state", "age", NULL };

struct row {
    const char *name;
    double rank[ORDERS]; /* the greatest comes first */
    char **cells;
};

static char **cells_of(char **taken)
{
    return g_memdup2(taken, (g_strv_length(taken) + 1) * sizeof *taken);
}

static int compare(const void *left, const void *right, void *arg)
{
    const struct row *a = left, *b = right;
    const struct sorting *sorting = arg;
    double more = b->rank[sorting->order] - a->rank[sorting->order];
    int sign = (more > 0) - (more < 0) ?: strcmp(a->name, b->name);

    return sorting->reversed ? -sign : sign;
}

static char *age_of(const PbTimestamp *time)
{
    int64_t seconds = time ? MAX(g_get_real_time() / G_USEC_PER_SEC - time->seconds, 0) : 0;
    int64_t unit = seconds < 120 ? 1 : seconds < 7200 ? 60 : seconds < 172800 ? 3600 : 86400;

    return g_strdup(seconds ? describe_duration(seconds / unit * unit) : "0s");
}

static double share_of(double used, double most)
{
    return most > 0 ? used / most : 0;
}

static struct row node_row(const PbNode *node)
{
    const PbHoldings none = PB_INIT(Holdings);
    const PbHoldings *used = node->used ?: &none, *most = node->capacity ?: &none;
    struct row row = { node->name };

    row.rank[BY_CPU] = share_of(used->cpus, most->cpus);
    row.rank[BY_MEMORY] = share_of((double)used->memory_mib, (double)most->memory_mib);
    row.rank[BY_DISK] = (double)used->disk_mib;
    row.rank[BY_STATE] = node->state * 2 + node->cordoned;
    row.cells = CELLS(g_strdup(node->name),
                      TEXT("%s%s", describe_word(PB_TYPE(NodeState), node->state),
                           node->cordoned ? ",cordoned" : ""),
                      TEXT("%g of %g", used->cpus, most->cpus),
                      TEXT("%s of %s", describe_bytes(used->memory_mib << 20),
                           describe_bytes(most->memory_mib << 20)),
                      TEXT("%u", used->sandboxes), TEXT("%u", node->warm_guests));
    return row;
}

/* Without cells. A sandbox with no figures ranks below an idle one. */
static struct row rank_sandbox(const char *name, const PbSandbox *sandbox,
                               const PbMetricsSample *used)
{
    struct row row = { name };

    row.rank[BY_CPU] = used ? used->cpus_used : -1;
    row.rank[BY_MEMORY] = used ? (double)used->memory_used_bytes : -1;
    row.rank[BY_DISK] = used ? (double)used->disk_used_bytes : -1;
    row.rank[BY_STATE] = -(double)sandbox->state;
    row.rank[BY_AGE] = seconds_of(sandbox->created_at);
    return row;
}

static char *cpu_cell(const PbMetricsSample *used)
{
    return used ? TEXT("%.0f%%", used->cpus_used * 100) : g_strdup("-");
}

static char *memory_cell(const PbMetricsSample *used)
{
    return g_strdup(used ? describe_bytes(used->memory_used_bytes) : "-");
}

static struct row sandbox_row(const PbSandbox *sandbox, const PbMetricsSample *used)
{
    const PbSettings *size = sandbox->settings ?: &(PbSettings)PB_INIT(Settings);
    struct row row = rank_sandbox(describe_target(sandbox), sandbox, used);

    row.cells = CELLS(
        g_strdup(row.name), g_strdup(describe_word(PB_TYPE(SandboxState), sandbox->state)),
        cpu_cell(used), memory_cell(used),
        g_strdup(used ? describe_bytes(used->disk_used_bytes) : "-"), age_of(sandbox->created_at),
        TEXT("%g x %s", size->cpus, describe_size(size->memory_mib)),
        g_strdup(or_dash(sandbox->node)), g_strdup(or_dash(size->template_)));
    return row;
}

static char *task_status(const struct task_sight *task)
{
    const PbProcess *agent = task->agent;

    if (!agent && task->sandbox->state == PB_SANDBOX_STATE_RUNNING)
        return g_strdup("-");
    if (!agent)
        return g_strdup(describe_word(PB_TYPE(SandboxState), task->sandbox->state));
    if (agent->reason == PB_END_REASON_EXIT)
        return TEXT("exit %d", agent->exit_code);
    return g_strdup(agent->ended_at ? describe_word(PB_TYPE(EndReason), agent->reason) : "running");
}

static struct row task_row(const struct task_sight *task, const PbMetricsSample *used)
{
    struct row row = rank_sandbox(task->name, task->sandbox, used);

    row.rank[BY_STATE] -= task->agent && task->agent->ended_at ? 0.5 : 0;
    row.cells = CELLS(g_strdup(task->name), task_status(task), cpu_cell(used), memory_cell(used),
                      age_of(task->sandbox->created_at), g_strdup(task->sandbox->owner),
                      g_strdup(task->agent ? task->agent->command : "-"));
    return row;
}

static GHashTable *figures_by_id(const PbListMetricsResponse *metrics)
{
    GHashTable *figures = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < metrics->n_sandboxes; i++)
        if (metrics->sandboxes[i]->n_samples)
            g_hash_table_insert(figures, metrics->sandboxes[i]->id,
                                metrics->sandboxes[i]->samples[0]);
    return figures;
}

static struct row row_of(int pane, const void *item, GHashTable *figures)
{
    if (pane == PANE_NODES)
        return node_row(item);
    const PbSandbox *sandbox = pane == PANE_TASKS ? ((struct task_sight *)item)->sandbox : item;
    const PbMetricsSample *used = g_hash_table_lookup(figures, sandbox->id);

    return pane == PANE_TASKS ? task_row(item, used) : sandbox_row(sandbox, used);
}

table *pane_make(const survey *from, int pane, struct sorting sorting)
{
    static const char *const headings[] = {
        [PANE_NODES] = "NODE STATE CPUS MEMORY SANDBOXES WARM",
        [PANE_TASKS] = "TASK STATUS CPU MEMORY AGE OWNER COMMAND",
        [PANE_SANDBOXES] = "SANDBOX STATE CPU MEMORY DISK AGE SIZE NODE TEMPLATE",
    };
    const GPtrArray *items = pane == PANE_NODES   ? from->nodes
                             : pane == PANE_TASKS ? from->tasks
                                                  : from->sandboxes;

    if (!items || (!items->len && pane != PANE_SANDBOXES))
        return NULL;
    g_autoptr(GHashTable) figures = figures_by_id(from->metrics);
    g_autoptr(GArray) rows = g_array_sized_new(FALSE, FALSE, sizeof(struct row), items->len);
    table *sorted = table_new();

    for (unsigned i = 0; i < items->len; i++) {
        struct row row = row_of(pane, items->pdata[i], figures);

        g_array_append_val(rows, row);
    }
    g_array_sort_with_data(rows, compare, &sorting);
    g_ptr_array_add(sorted, g_strsplit(headings[pane], " ", -1));
    for (unsigned i = 0; i < rows->len; i++)
        g_ptr_array_add(sorted, g_array_index(rows, struct row, i).cells);
    return sorted;
}

char *pane_summary(const survey *from)
{
    const PbMetricsSample *total = from->metrics->total ?: &(PbMetricsSample)PB_INIT(MetricsSample);
    size_t silent = from->metrics->n_silent_nodes;
    g_autofree char *missing =
        silent ? TEXT("; no figures from %zu node%s", silent, silent == 1 ? "" : "s") : NULL;
    unsigned running = 0;

    for (unsigned i = 0; i < from->sandboxes->len; i++)
        running += ((PbSandbox *)from->sandboxes->pdata[i])->state == PB_SANDBOX_STATE_RUNNING;
    return TEXT("%s: %s, %u running, using %.2f CPUs and %s%s", from->key->tenant,
                describe_sandbox_count(from->sandboxes->len), running, total->cpus_used,
                describe_bytes(total->memory_used_bytes), missing ?: "");
}
