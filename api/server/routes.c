#include "api/server/routes.h"

#include "api/calls/replies.h"
#include "api/server/scheduler.h"

static struct cache routes = { .size_max = 128 << 20 };

static bool is_empty(const void *message)
{
    return !message || protobuf_c_message_get_packed_size(message) == 0;
}

/* Without what makes no difference once the sandbox exists. */
static char *question_of(const PbCaller *caller, PbAcquireRequest request)
{
    request.create = request.fail_if_unbuilt = request.wake = false;
    if (*request.sandbox || (request.hint && request.hint->weight != PB_HINT_WEIGHT_VITAL))
        request.hint = NULL;
    request.wait_seconds = 0;
    request.settings = is_empty(request.settings) ? NULL : request.settings;
    request.timers = is_empty(request.timers) ? NULL : request.timers;
    g_autoptr(GBytes) packed = pb_pack(&request);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, packed);

    return g_strjoin(" ", digest, caller->key_id, caller->tenant, NULL);
}

static bool has_expired(const PbSandbox *sandbox)
{
    return sandbox->expires_at && microseconds_of(sandbox->expires_at) <= g_get_real_time();
}

static PbAcquireResponse *recall(const char *question)
{
    GBytes *answer = scheduler_is_trusted() ? cache_get(&routes, question) : NULL;
    g_autoptr(PbAcquireResponse) route =
        answer ? pb_unpack(PB_TYPE(AcquireResponse), answer, NULL) : NULL;
    bool good = route && !has_expired(route->sandbox);

    cache_count_lookup("routes", good);
    if (!good)
        return NULL;
    route->created = false;
    return g_steal_pointer(&route);
}

/* However it was asked for, its bare id and name lead to it too, which counts in an outage. */
static void remember(const PbCaller *caller, const char *question, const PbAcquireResponse *route)
{
    char *const aliases[] = { route->sandbox->id, route->sandbox->name };
    g_autoptr(GBytes) packed = pb_pack(route);
    PbAcquireRequest bare = PB_INIT(AcquireRequest);

    cache_put(&routes, question, route->sandbox->id, packed);
    for (size_t i = 0; i < G_N_ELEMENTS(aliases) && *aliases[i]; i++) {
        bare.sandbox = aliases[i];
        g_autofree char *alias = question_of(caller, bare);

        cache_put(&routes, alias, route->sandbox->id, packed);
    }
}

PbAcquireResponse *routes_acquire(const PbCaller *caller, const PbAcquireRequest *request,
                                  bool *remembered, GError **err)
{
    bool ephemeral = !*request->sandbox && !*request->session && !request->keeper_case;
    g_autofree char *question = ephemeral ? NULL : question_of(caller, *request);
    PbAcquireResponse *route = question ? recall(question) : NULL;
    uint64_t generation = routes.generation;

    *remembered = route != NULL;
    if (route)
        return route;
    route = scheduler_call_pb(METHOD_ACQUIRE, caller, request, err);
    /* News of a recovery is for one Run, which must get it from the scheduler. */
    bool news = route && route->sandbox->recovery && route->sandbox->recovery->news;
    if (route && question && !news && generation == routes.generation)
        remember(caller, question, route);
    return route;
}

struct cache *routes_cache(void)
{
    return &routes;
}

void routes_forget(const char *sandbox_id)
{
    cache_forget(&routes, sandbox_id);
}

void routes_forget_all(void)
{
    cache_forget_all(&routes);
}
