#include "nodeagent/sandboxes/report.h"

#include "nodeagent/cluster/link.h"

#define RETRY_MS 100
#define SETTLE_MS 1000

static PbReportRequest pending = PB_INIT(ReportRequest);
static uint64_t made;
static uint64_t delivered;
static struct waitq changed;

static void note(void)
{
    made++;
    waitq_wake(&changed);
}

PbHeld *held_new(const PbPlacement *placement, PbSandboxState state, bool ended)
{
    PbHeld held = PB_INIT(Held);

    held.id = placement->id;
    held.epoch = placement->epoch;
    held.state = state;
    held.ended = ended;
    held.idle_timeout_seconds = placement->idle_timeout_seconds;
    return pb_copy(&held);
}

void report_sandbox(const PbPlacement *placement, PbSandboxState state, bool ended)
{
    pending.held = g_renew(PbHeld *, pending.held, pending.n_held + 1);
    pending.held[pending.n_held++] = held_new(placement, state, ended);
    note();
}

void report_fenced(const char *file)
{
    pending.fenced_disks = g_renew(char *, pending.fenced_disks, pending.n_fenced_disks + 1);
    pending.fenced_disks[pending.n_fenced_disks++] = g_strdup(file);
    note();
}

void report_pool(const struct size_class *class, uint32_t ready)
{
    PbWarmPool pool = PB_INIT(WarmPool);

    pool.template_digest = class->shape.template->digest;
    pool.vcpus = class->shape.vcpus;
    pool.memory_mib = class->shape.memory_mib;
    pool.ready = ready;
    pending.pools = g_renew(PbWarmPool *, pending.pools, pending.n_pools + 1);
    pending.pools[pending.n_pools++] = pb_copy(&pool);
    note();
}

static void deliver(void *unused)
{
    for (;;) {
        while (delivered == made)
            waitq_wait(&changed, NULL);
        g_autoptr(PbReportRequest) batch = g_memdup2(&pending, sizeof pending);
        g_autoptr(PbNothing) reply = NULL;
        uint64_t through = made;

        pending = (PbReportRequest)PB_INIT(ReportRequest);
        while (!(reply = scheduler_ask(METHOD_REPORT, batch, NULL)))
            fiber_sleep(RETRY_MS, NULL);
        delivered = through;
        waitq_wake(&changed);
    }
}

void reports_start(void)
{
    fiber_go(deliver, NULL);
}

void reports_settle(void)
{
    g_auto(fiber_scope) limit = fiber_limit(SETTLE_MS);

    for (uint64_t through = made; delivered < through && scheduler_is_linked(NULL);)
        if (!waitq_wait(&changed, NULL))
            return;
}
