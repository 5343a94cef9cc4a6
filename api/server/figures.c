/* Sandboxes' figures. The scheduler says where they are, and their nodes are asked all at once. */
#include "api/calls/replies.h"
#include "api/server/handlers.h"
#include "api/server/nodes.h"
#include "api/server/scheduler.h"

#define NODE_WAIT_MS 2000
#define HISTORY_WAIT_MS 10000
#define LIMIT_DEFAULT 100
#define LIMIT_MAX 1000

struct reading {
    const PbCaller *caller;
    const PbSite *site;
    bool history;
    PbListMetricsResponse *reply;
    GError *error;
    fiber *fiber;
};

static void reading_free(void *arg)
{
    struct reading *self = arg;

    fiber_stop(self->fiber);
    pb_free(self->reply);
    g_clear_error(&self->error);
    g_free(self);
}

static void read_site(void *arg)
{
    struct reading *self = arg;
    g_auto(fiber_scope) limit = fiber_limit(self->history ? HISTORY_WAIT_MS : NODE_WAIT_MS);
    PbReadMetersRequest request = PB_INIT(ReadMetersRequest);

    if (!*self->site->address) {
        fail(&self->error, CODE_UNAVAILABLE, "it is not connected");
        return;
    }
    rpc_client *client = nodes_client(self->site->node, self->site->address, &self->error);
    g_autoptr(stream) call =
        client ? rpc_open(client, METHOD_READ_METERS, NULL, &self->error) : NULL;

    request.tenant = self->caller->tenant;
    request.ids = self->site->ids;
    request.n_ids = self->site->n_ids;
    request.history = self->history;
    if (call)
        self->reply = stream_unary(call, &request, PB_TYPE(ListMetricsResponse), &self->error);
}

static GBytes *pack_between(PbSandboxMetrics all, const PbGetMetricsRequest *request)
{
    while (all.n_samples && request->since &&
           seconds_of(all.samples[0]->time) < seconds_of(request->since)) {
        all.samples++;
        all.n_samples--;
    }
    while (all.n_samples && request->until &&
           seconds_of(all.samples[all.n_samples - 1]->time) > seconds_of(request->until))
        all.n_samples--;
    return pb_pack(&all);
}

/* For one that no node holds. */
static GBytes *pack_size(const PbCaller *caller, char *target, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    PbSandboxMetrics bare = PB_INIT(SandboxMetrics);

    request.sandbox = target;
    g_autoptr(PbSandbox) found = scheduler_call_pb(METHOD_GET_SANDBOX, caller, &request, err);
    if (!found)
        return NULL;
    const PbSettings *size = found->settings ?: &(PbSettings)PB_INIT(Settings);

    bare.id = found->id;
    bare.name = found->name;
    bare.node = found->node;
    bare.cpus = size->cpus;
    bare.memory_bytes = (uint64_t)size->memory_mib << 20;
    bare.disk_bytes = (uint64_t)size->disk_mib << 20;
    return pb_pack(&bare);
}

GBytes *handle_get_metrics(const PbCaller *caller, PbGetMetricsRequest *request, GError **err)
{
    PbListMetricsRequest filter = PB_INIT(ListMetricsRequest);
    PbSurveyRequest survey = PB_INIT(SurveyRequest);

    filter.sandboxes = &request->sandbox;
    filter.n_sandboxes = 1;
    survey.filter = &filter;
    g_autoptr(PbSurveyResponse) found = scheduler_call_pb(METHOD_SURVEY, caller, &survey, err);
    if (!found)
        return NULL;
    if (!found->n_sites)
        return pack_size(caller, request->sandbox, err);
    struct reading one = { caller, found->sites[0], .history = true };

    read_site(&one);
    g_autoptr(PbListMetricsResponse) read = one.reply;
    g_autoptr(GError) error = one.error;
    if (!read) {
        fail(err, CODE_UNAVAILABLE, "node %s gave no figures (%s); try again when it is back",
             one.site->node, error->message);
        return NULL;
    }
    return read->n_sandboxes ? pack_between(*read->sandboxes[0], request)
                             : pack_size(caller, request->sandbox, err);
}

static bool start_readings(const PbCaller *caller, PbListMetricsRequest *filter, GPtrArray *surveys,
                           GPtrArray *readings, GError **err)
{
    PbSurveyRequest survey = PB_INIT(SurveyRequest);

    survey.filter = filter;
    do {
        PbSurveyResponse *found = scheduler_call_pb(METHOD_SURVEY, caller, &survey, err);

        if (!found)
            return false;
        g_ptr_array_add(surveys, found);
        for (size_t i = 0; i < found->n_sites; i++) {
            struct reading *one = g_new(struct reading, 1);

            *one =
                (struct reading){ caller, found->sites[i], .fiber = fiber_spawn(read_site, one) };
            g_ptr_array_add(readings, one);
        }
        survey.after_us = found->after_us;
    } while (survey.after_us);
    return true;
}

static double weight_of(const PbSandboxMetrics *one, PbMetricsOrder order)
{
    const PbMetricsSample *latest = one->samples[0];

    if (order == PB_METRICS_ORDER_MEMORY)
        return (double)latest->memory_used_bytes;
    return order == PB_METRICS_ORDER_DISK ? (double)latest->disk_used_bytes : latest->cpus_used;
}

static int by_weight(const void *a, const void *b, void *order)
{
    const PbSandboxMetrics *first = *(PbSandboxMetrics *const *)a;
    const PbSandboxMetrics *second = *(PbSandboxMetrics *const *)b;
    double more =
        weight_of(second, *(PbMetricsOrder *)order) - weight_of(first, *(PbMetricsOrder *)order);

    return (more > 0) - (more < 0) ?: strcmp(first->id, second->id);
}

static void add_up(const PbListMetricsResponse *read, GPtrArray *all, PbMetricsSample *total)
{
    for (size_t i = 0; i < read->n_sandboxes; i++) {
        if (!read->sandboxes[i]->n_samples)
            continue;
        const PbMetricsSample *latest = read->sandboxes[i]->samples[0];

        total->cpus_used += latest->cpus_used;
        total->memory_used_bytes += latest->memory_used_bytes;
        total->memory_cache_bytes += latest->memory_cache_bytes;
        total->disk_used_bytes += latest->disk_used_bytes;
        g_ptr_array_add(all, read->sandboxes[i]);
    }
}

GBytes *handle_list_metrics(const PbCaller *caller, PbListMetricsRequest *request, GError **err)
{
    g_autoptr(GPtrArray) surveys = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(reading_free);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) silent = g_ptr_array_new();
    PbListMetricsResponse reply = PB_INIT(ListMetricsResponse);
    PbMetricsSample total = PB_INIT(MetricsSample);

    if (request->limit > LIMIT_MAX || request->n_sandboxes > LIMIT_MAX) {
        fail(err, CODE_INVALID_ARGUMENT, "limit, sandboxes: ask for up to %d", LIMIT_MAX);
        return NULL;
    }
    if (!start_readings(caller, request, surveys, readings, err))
        return NULL;
    for (unsigned i = 0; i < readings->len; i++) {
        struct reading *one = readings->pdata[i];

        fiber_join(g_steal_pointer(&one->fiber));
        if (one->reply)
            add_up(one->reply, all, &total);
        else if (!words_contain((char **)silent->pdata, silent->len, one->site->node))
            g_ptr_array_add(silent, one->site->node);
    }
    g_ptr_array_sort_with_data(all, by_weight, &request->order);
    reply.sandboxes = (PbSandboxMetrics **)all->pdata;
    reply.n_sandboxes = MIN(all->len, request->limit ?: LIMIT_DEFAULT);
    reply.running = all->len;
    reply.total = &total;
    reply.silent_nodes = (char **)silent->pdata;
    reply.n_silent_nodes = silent->len;
    return fiber_check(err) ? pb_pack(&reply) : NULL;
}
