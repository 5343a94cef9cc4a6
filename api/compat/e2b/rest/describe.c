#include "api/compat/e2b/rest/describe.h"

#include <math.h>

#include "api/calls/replies.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/base/signature.h"
#include "api/compat/e2b/base/token.h"
#include "api/compat/e2b/base/visit.h"
#include "api/compat/e2b/rest/network.h"

const char *describe_state(const PbSandbox *sandbox)
{
    return sandbox->lease->halted ? "paused" : "running";
}

static json_t *basics(const char *id, const PbLease *lease)
{
    const char *template = e2b_note(lease, NOTE_TEMPLATE);

    return json_pack("{ss ss ss ss ss}", "sandboxID", e2b_id(id), "templateID", template, "alias",
                     template, "clientID", "paddock", "envdVersion", E2B_ENVD_VERSION);
}

json_t *describe_handle(const char *key_hash, const char *id, const PbLease *lease)
{
    g_autofree char *access = e2b_token(E2B_ACCESS, id, key_hash);
    g_autofree char *traffic = e2b_token(E2B_TRAFFIC, id, key_hash);
    json_t *handle = basics(id, lease);

    e2b_expect_signatures(id, key_hash, access);
    json_object_set_new(handle, "envdAccessToken", json_string(access));
    json_object_set_new(handle, "trafficAccessToken", json_string(traffic));
    return handle;
}

static const PbTimestamp *end_of(const PbSandbox *sandbox)
{
    const PbTimestamp *leased = sandbox->lease->ends_at, *most = sandbox->expires_at;

    return most && microseconds_of(most) < microseconds_of(leased) ? most : leased;
}

json_t *describe_listed(const PbSandbox *sandbox)
{
    const PbSettings *settings = sandbox->settings;
    json_t *info = basics(sandbox->id, sandbox->lease), *mounts = json_array();

    for (size_t i = 0; i < settings->n_volumes; i++)
        json_array_append_new(mounts, json_pack("{ss ss}", "name", settings->volumes[i]->name,
                                                "path", settings->volumes[i]->path));
    json_object_update_new(
        info, json_pack("{so so si si si ss so so}", "startedAt",
                        pb_to_json(sandbox->created_at, JSON_WIRE), "endAt",
                        pb_to_json(end_of(sandbox), JSON_WIRE), "cpuCount",
                        (int)ceil(settings->cpus), "memoryMB", (int)settings->memory_mib,
                        "diskSizeMB", (int)settings->disk_mib, "state", describe_state(sandbox),
                        "metadata", e2b_metadata(sandbox), "volumeMounts", mounts));
    return info;
}

json_t *describe_whole(const char *key_hash, const PbSandbox *sandbox)
{
    const PbLease *lease = sandbox->lease;
    const PbNetworkPolicy *policy = sandbox->settings->network;
    const char *mask = e2b_note(lease, NOTE_HOST_MASK);
    g_autofree char *access = e2b_token(E2B_ACCESS, sandbox->id, key_hash);
    json_t *info = describe_listed(sandbox), *network = network_describe(policy);

    json_object_set_new(network, "allowPublicTraffic", json_boolean(*e2b_note(lease, NOTE_PUBLIC)));
    if (*mask)
        json_object_set_new(network, "maskRequestHost", json_string(mask));
    json_object_update_new(
        info, json_pack("{ss sb so s{ss sb}}", "envdAccessToken", access, "allowInternetAccess",
                        policy && policy->mode == PB_NETWORK_MODE_FULL, "network", network,
                        "lifecycle", "onTimeout", lease->pause ? "pause" : "kill", "autoResume",
                        *e2b_note(lease, NOTE_WAKES) != '\0'));
    return info;
}
