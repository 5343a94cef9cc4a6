/* A sandbox's CPU, memory and disk over time. */
#include <math.h>

#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/rest/rest.h"
#include "api/server/inner.h"

static json_t *describe(const PbSandboxMetrics *all, const PbMetricsSample *one)
{
    return json_pack("{so sI si sf sI sI sI sI sI}", "timestamp", pb_to_json(one->time, JSON_WIRE),
                     "timestampUnix", (json_int_t)one->time->seconds, "cpuCount",
                     (int)ceil(all->cpus), "cpuUsedPct",
                     fmin(100 * one->cpus_used / all->cpus, 100), "memUsed",
                     (json_int_t)one->memory_used_bytes, "memTotal", (json_int_t)all->memory_bytes,
                     "memCache", (json_int_t)one->memory_cache_bytes, "diskUsed",
                     (json_int_t)one->disk_used_bytes, "diskTotal", (json_int_t)all->disk_bytes);
}

bool rest_metrics(struct rest_call *call, GError **err)
{
    PbGetMetricsRequest request = PB_INIT(GetMetricsRequest);
    PbTimestamp since = PB_INIT(Timestamp), until = PB_INIT(Timestamp);

    until.seconds = UINT32_MAX;
    until.nanos = 999999999;
    if (!rest_number(call, "start", 0, &since.seconds, err) ||
        !rest_number(call, "end", 0, &until.seconds, err))
        return false;
    g_autoptr(PbSandbox) sandbox = e2b_find(call->key_hash, call->subject, err);

    if (!sandbox)
        return false;
    request.sandbox = sandbox->id;
    request.since = &since;
    request.until = &until;
    g_autoptr(PbSandboxMetrics) all = inner_call(call->key_hash, METHOD_GET_METRICS, &request, err);

    if (!all)
        return false;
    call->reply = json_array();
    for (size_t i = 0; i < all->n_samples; i++)
        json_array_append_new(call->reply, describe(all, all->samples[i]));
    return true;
}
