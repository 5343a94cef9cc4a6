#include "nodeagent/service/sweeping.h"

#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "nodeagent/content/sweep.h"
#include "nodeagent/sandboxes/handlers.h"

struct job {
    const PbSweepOrder *order;
    struct sweep_report report;
};

static struct metric moved = { METRIC_COUNTER,
                               "paddock_node_store_bytes_total",
                               "Content put in, got from and freed in the store, as it is stored.",
                               { "way" } };

static uint32_t grace;

static void read_traffic(void *unused)
{
    metric_set(&moved, (double)content_bytes_put, "put");
    metric_set(&moved, (double)content_bytes_got, "got");
}

void sweeping_start(uint32_t grace_seconds)
{
    grace = grace_seconds;
    metrics_on_scrape(read_traffic, NULL);
    metric_add(&moved, 0, "freed");
}

static bool sweep(void *arg, GError **err)
{
    struct job *job = arg;

    return content_sweep(job->order, grace, &job->report, err);
}

PbSweepResult *serve_sweep_store(sandbox *target, const PbSweepOrder *request, GError **err)
{
    struct job job = { request };
    bool ok = fiber_offload(sweep, &job, err);
    PbSweepResult result = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(SweepResult)),
                             job.report.again_seconds, job.report.unfinished };

    metric_add(&moved, (double)job.report.freed_bytes, "freed");
    if (job.report.freed_bytes)
        log_info("freed %" G_GUINT64_FORMAT " bytes in the store", job.report.freed_bytes);
    return ok ? pb_copy(&result) : NULL;
}
