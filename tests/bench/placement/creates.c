/*
 * bench-creates: named sandboxes, one to a request, from many callers at once. It calls the
 * scheduler as an API server does, or with `url` it calls the public API. Any failure ends it.
 */
#include <stdio.h>

#include "common/base/random.h"
#include "common/daemon/daemon.h"
#include "common/link/uplink.h"
#include "common/pki/token.h"
#include "common/rpc/client.h"

#define CALL_LIMIT_MS 60000

static struct {
    char *identity, *url, *key, *prefix;
    char **schedulers;
    uint64_t count, callers;
} config;

static const struct setting settings[] = {
    { "identity", SETTING_TEXT, &config.identity, true },
    { "schedulers", SETTING_LIST, &config.schedulers },
    { "url", SETTING_TEXT, &config.url },
    { "key", SETTING_TEXT, &config.key, true },
    { "prefix", SETTING_TEXT, &config.prefix, true },
    { "count", SETTING_COUNT, &config.count, true },
    { "callers", SETTING_COUNT, &config.callers, true },
    { 0 },
};

static struct {
    identity *identity;
    struct uplink *link;
    PbCaller *caller;
    struct waitq linked;
    rpc_client *api;
    char *bearer;
    uint64_t begun;
    int64_t *latencies_us;
    GError *failure;
} load;

static bool on_linked(const char *cluster_id, uint64_t term, void *unused, GError **err)
{
    g_autofree char *hash = secret_hash(config.key);
    PbAuthenticateRequest request = PB_INIT(AuthenticateRequest);

    request.key_hash = hash;
    if (!load.caller)
        load.caller = uplink_call_pb(load.link, METHOD_AUTHENTICATE, NULL, &request, err);
    waitq_wake(&load.linked);
    return load.caller != NULL;
}

/* It has no cache to be told about. */
static GBytes *serve(const struct method *method, GBytes *request, void *unused, GError **err)
{
    return pb_pack(&(PbNothing)PB_INIT(Nothing));
}

static bool reach_scheduler(GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CALL_LIMIT_MS);

    load.link = uplink_start(&(struct uplink_config){ (const char *const *)config.schedulers,
                                                      load.identity, on_linked, .serve = serve },
                             err);
    while (load.link && !load.caller)
        if (!waitq_wait(&load.linked, err))
            return false;
    return load.link != NULL;
}

static bool reach_api(GError **err)
{
    load.bearer = g_strconcat("Bearer ", config.key, NULL);
    load.api =
        rpc_client_new(&(struct rpc_client_config){ config.url, .ca = load.identity->ca }, err);
    return load.api != NULL;
}

static PbSandbox *ask_scheduler(const PbCreateSandboxRequest *request, GError **err)
{
    g_autofree char *call_id = random_id("", 16);
    PbCaller caller = *load.caller;

    caller.call_id = call_id;
    fiber_set_request_id(call_id);
    return uplink_call_pb(load.link, METHOD_CREATE_SANDBOX, &caller, request, err);
}

static PbSandbox *ask_api(const PbCreateSandboxRequest *request, GError **err)
{
    const char *const headers[] = { "authorization", load.bearer, NULL };
    g_autoptr(stream) call = rpc_open(load.api, METHOD_CREATE_SANDBOX, headers, err);

    return call ? stream_unary(call, request, PB_TYPE(Sandbox), err) : NULL;
}

static bool create(uint64_t number, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CALL_LIMIT_MS);
    g_autofree char *name = g_strdup_printf("%s-%" G_GUINT64_FORMAT, config.prefix, number);
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    int64_t began_us = g_get_monotonic_time();

    request.name = name;
    g_autoptr(PbSandbox) made = load.api ? ask_api(&request, err) : ask_scheduler(&request, err);
    load.latencies_us[number] = g_get_monotonic_time() - began_us;
    return made && (made->state == PB_SANDBOX_STATE_RUNNING ||
                    fail(err, CODE_INTERNAL, "%s was acknowledged before it ran", name));
}

static void keep_creating(void *unused)
{
    g_autoptr(GError) error = NULL;

    while (!load.failure && load.begun < config.count)
        if (!create(load.begun++, &error) && !load.failure)
            load.failure = g_steal_pointer(&error);
}

static int by_size(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

    return (first > second) - (first < second);
}

static double percentile_ms(uint64_t percent)
{
    uint64_t rank = (config.count * percent + 99) / 100;

    return (double)load.latencies_us[rank - 1] / 1000;
}

static bool run(GError **err)
{
    g_autofree fiber **callers = g_new0(fiber *, config.callers);

    if (!(load.identity = identity_load(config.identity, err)) ||
        !(config.url ? reach_api(err) : reach_scheduler(err)))
        return false;
    load.latencies_us = g_new(int64_t, config.count);
    int64_t began_us = g_get_monotonic_time();
    for (size_t i = 0; i < config.callers; i++)
        callers[i] = fiber_spawn(keep_creating, NULL);
    for (size_t i = 0; i < config.callers; i++)
        fiber_join(callers[i]);
    double seconds = (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC;

    if (load.failure)
        return fail_with(err, load.failure);
    qsort(load.latencies_us, config.count, sizeof *load.latencies_us, by_size);
    printf("{\"seconds\": %f, \"median_ms\": %.1f, \"p99_ms\": %.1f}\n", seconds, percentile_ms(50),
           percentile_ms(99));
    return true;
}

int main(int argc, char **argv)
{
    static const struct daemon creates = {
        .group = "creates",
        .summary = "Creates sandboxes as fast as it can, and prints how long that took.",
        .settings = settings,
        .run = run,
    };

    return daemon_main(&creates, argc, argv);
}
