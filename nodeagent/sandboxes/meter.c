#include "nodeagent/sandboxes/meter.h"

#include "nodeagent/cluster/link.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/handlers.h"

#define PERIOD_MS 5000
#define SAMPLES_MAX 180
/* A caller gets a new sample, but not more often than this. */
#define FRESH_MS 1000
#define ANSWER_MS 2000
#define FIRST_SAMPLE_MS 300
/* A guest that has run for less has changed little. Asking it costs far less than this. */
#define STIRRED_NS (50L * 1000 * 1000)

struct sample {
    int64_t time_us;
    float cpus;
    uint32_t memory_kib, cache_kib;
    uint64_t disk_kib;
};

/* It points to nothing, so g_free frees it. */
struct meter {
    struct sample ring[SAMPLES_MAX];
    unsigned count; /* ever */
    struct sample latest;
    int64_t read_ms, cpu_ns;
    int64_t asked_ms, asked_cpu_ns;
    struct fiber_lock reading;
};

static bool is_running(const sandbox *one)
{
    return one->vm && !one->pause && !one->ended && !channel_is_lost(vm_channel(one->vm));
}

static struct meter *meter_of(sandbox *one)
{
    return one->meter = one->meter ?: g_new0(struct meter, 1);
}

void meter_begin(sandbox *one)
{
    struct meter *self = meter_of(one);

    self->read_ms = now_ms();
    self->cpu_ns = vm_cpu_ns(one->vm);
    self->asked_ms = 0;
}

static void read_cpu(sandbox *one)
{
    struct meter *self = one->meter;
    int64_t cpu_ns = vm_cpu_ns(one->vm);
    int64_t now = now_ms();
    double cpus = (double)(cpu_ns - self->cpu_ns) / 1e6 / (double)MAX(now - self->read_ms, 1);

    self->latest.time_us = g_get_real_time();
    self->latest.cpus = (float)CLAMP(cpus, 0, one->placement->settings->cpus);
    self->cpu_ns = cpu_ns;
    self->read_ms = now;
}

static uint64_t kib_within(uint64_t bytes, uint32_t most_mib)
{
    return MIN(bytes >> 10, (uint64_t)most_mib << 10);
}

/* Not as a visit, which would keep it awake. If it does not answer, its last word stands. */
static void ask_guest(sandbox *one)
{
    g_auto(fiber_scope) limit = fiber_limit(ANSWER_MS);
    const PbSettings *size = one->placement->settings;
    struct meter *self = one->meter;
    g_autoptr(GBytes) packed = NULL;
    g_autoptr(stream) call = channel_open(vm_channel(one->vm), METHOD_MEASURE, NULL);

    self->asked_ms = now_ms();
    self->asked_cpu_ns = self->cpu_ns;
    if (!call || !stream_send_pb(call, &(PbNothing)PB_INIT(Nothing), NULL))
        return;
    g_autoptr(PbMetricsSample) said = event_receive(call, PB_TYPE(MetricsSample), &packed, NULL);
    if (!said)
        return;
    self->latest.memory_kib = kib_within(said->memory_used_bytes, size->memory_mib);
    self->latest.cache_kib = kib_within(said->memory_cache_bytes, size->memory_mib);
    self->latest.disk_kib = kib_within(said->disk_used_bytes, size->disk_mib);
}

static bool is_stirred(const sandbox *one)
{
    return !one->busy.held && (one->used_ms >= one->meter->asked_ms ||
                               one->meter->cpu_ns - one->meter->asked_cpu_ns >= STIRRED_NS);
}

static void keep_latest(struct meter *self)
{
    /* The last may be this very one, if a caller has just had it taken. */
    self->count -=
        self->count && self->ring[(self->count - 1) % SAMPLES_MAX].time_us == self->latest.time_us;
    self->ring[self->count++ % SAMPLES_MAX] = self->latest;
}

static void ask_and_keep(void *arg)
{
    g_autoptr(sandbox) one = arg;

    if (is_running(one))
        ask_guest(one);
    keep_latest(one->meter);
    fiber_unlock(&one->meter->reading);
}

/* Nothing in it changes. After a restart of the node, what it holds is not known. */
static void sample_dozing(struct meter *self)
{
    self->latest.time_us = g_get_real_time();
    self->latest.cpus = 0;
    keep_latest(self);
}

static void take_sample(sandbox *one)
{
    if (one->dozing)
        sample_dozing(meter_of(one));
    if (one->dozing || !is_running(one) || meter_of(one)->reading.held)
        return;
    struct meter *self = meter_of(one);

    if (!self->latest.time_us || now_ms() - self->read_ms >= FRESH_MS)
        read_cpu(one);
    if (is_stirred(one) && fiber_lock(&self->reading, NULL))
        fiber_go(ask_and_keep, sandbox_ref(one));
    else
        keep_latest(self);
}

static void sample_all(void *unused)
{
    while (fiber_sleep(PERIOD_MS, NULL)) {
        g_autoptr(GList) all = sandboxes_list();

        for (const GList *link = all; link; link = link->next)
            take_sample(link->data);
    }
}

void meters_start(void)
{
    fiber_go(sample_all, NULL);
}

static bool refresh(sandbox *one, GError **err)
{
    struct meter *self = one->meter;

    if (!self || !fiber_lock(&self->reading, err))
        return !self;
    if (is_running(one) && (!self->latest.time_us || now_ms() - self->read_ms >= FRESH_MS))
        read_cpu(one);
    if (is_running(one) && is_stirred(one))
        ask_guest(one);
    fiber_unlock(&self->reading);
    return true;
}

static PbMetricsSample *describe_sample(const struct sample *sample)
{
    PbMetricsSample out = PB_INIT(MetricsSample);
    PbTimestamp time = PB_INIT(Timestamp);

    time.seconds = sample->time_us / G_USEC_PER_SEC;
    time.nanos = (int32_t)(sample->time_us % G_USEC_PER_SEC * 1000);
    out.time = g_memdup2(&time, sizeof time);
    out.cpus_used = (double)(int64_t)(sample->cpus * 1000 + 0.5) / 1000;
    out.memory_used_bytes = (uint64_t)sample->memory_kib << 10;
    out.memory_cache_bytes = (uint64_t)sample->cache_kib << 10;
    out.disk_used_bytes = sample->disk_kib << 10;
    return g_memdup2(&out, sizeof out);
}

static PbSandboxMetrics *describe(const sandbox *one, bool history)
{
    const struct meter *self = one->meter;
    unsigned kept = self && history ? MIN(self->count, SAMPLES_MAX) : 0;
    PbSandboxMetrics out = PB_INIT(SandboxMetrics);

    out.id = g_strdup(one->placement->id);
    out.name = g_strdup(one->placement->name);
    out.node = g_strdup(node_name);
    out.cpus = one->placement->settings->cpus;
    out.memory_bytes = (uint64_t)one->placement->settings->memory_mib << 20;
    out.disk_bytes = (uint64_t)one->placement->settings->disk_mib << 20;
    out.samples = g_new(PbMetricsSample *, kept + 1);
    for (; kept > 0; kept--) {
        const struct sample *sample = &self->ring[(self->count - kept) % SAMPLES_MAX];

        if (sample->time_us != self->latest.time_us)
            out.samples[out.n_samples++] = describe_sample(sample);
    }
    if (self && self->latest.time_us)
        out.samples[out.n_samples++] = describe_sample(&self->latest);
    return g_memdup2(&out, sizeof out);
}

static void held_unref(void *one)
{
    sandbox_unref(one);
}

/* Those that have just started have no sample yet. All are asked at once. */
static void take_first_samples(const GPtrArray *held)
{
    g_auto(fiber_scope) limit = fiber_limit(FIRST_SAMPLE_MS);

    for (unsigned i = 0; i < held->len; i++)
        if (!meter_of(held->pdata[i])->count)
            take_sample(held->pdata[i]);
    for (unsigned i = 0; i < held->len; i++) {
        struct meter *self = ((sandbox *)held->pdata[i])->meter;

        while (!self->count && self->reading.held)
            if (!waitq_wait(&self->reading.released, NULL))
                return;
    }
}

PbListMetricsResponse *serve_read_meters(sandbox *target, const PbReadMetersRequest *request,
                                         GError **err)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(held_unref);
    PbListMetricsResponse reply = PB_INIT(ListMetricsResponse);

    for (size_t i = 0; i < request->n_ids; i++) {
        sandbox *found = sandbox_find(request->ids[i]);

        if (found && g_str_equal(found->placement->tenant, request->tenant) &&
            (request->history || found->dozing || is_running(found)))
            g_ptr_array_add(held, sandbox_ref(found));
    }
    if (!request->history)
        take_first_samples(held);
    for (unsigned i = 0; request->history && i < held->len; i++)
        if (!refresh(held->pdata[i], err))
            return NULL;
    reply.sandboxes = g_new(PbSandboxMetrics *, held->len);
    for (; reply.n_sandboxes < held->len; reply.n_sandboxes++)
        reply.sandboxes[reply.n_sandboxes] =
            describe(held->pdata[reply.n_sandboxes], request->history);
    return g_memdup2(&reply, sizeof reply);
}
