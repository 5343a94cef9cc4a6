#include "api/server/directory.h"

#include <string.h>

#include "api/server/cache.h"
#include "api/server/handlers.h"
#include "api/server/scheduler.h"

#define SCHEME "Bearer "
#define KEY_PREFIX "pdk_"
#define KEY_DIGITS 48

static struct cache keys = { .size_max = 16 << 20 };
static struct cache routes = { .size_max = 128 << 20 };

static void drop_what_is_stale(void)
{
    static uint64_t link_number;

    if (link_number == scheduler_link_number() && scheduler_is_trusted())
        return;
    link_number = scheduler_link_number();
    cache_forget_all(&keys);
    cache_forget_all(&routes);
}

static void *recall(struct cache *cache, const char *question, enum method_id method)
{
    drop_what_is_stale();
    GBytes *answer = cache_get(cache, question);
    return answer ? pb_unpack(methods[method].response, answer, NULL) : NULL;
}

/* generation is the cache's from before the scheduler was asked. */
static void remember(struct cache *cache, uint64_t generation, const char *question,
                     const char *subject, const void *answer)
{
    g_autoptr(GBytes) packed = pb_pack(answer);

    drop_what_is_stale();
    if (cache->generation == generation)
        cache_put(cache, question, subject, packed);
}

static void *ask(enum method_id method, const PbCaller *caller, GBytes *request, bool repeatable,
                 GError **err)
{
    g_autoptr(GBytes) reply = scheduler_call(method, caller, request, repeatable, err);

    return reply ? pb_unpack(methods[method].response, reply, err) : NULL;
}

static char *hash_key(const char *authorization, GError **err)
{
    if (!authorization || g_ascii_strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) {
        fail(err, CODE_UNAUTHENTICATED,
             "this call needs a key; send the header \"Authorization: Bearer KEY\"");
        return NULL;
    }
    const char *key = authorization + strlen(SCHEME);
    key += strspn(key, " ");
    if (!g_str_has_prefix(key, KEY_PREFIX) || strlen(key) != strlen(KEY_PREFIX) + KEY_DIGITS) {
        fail(err, CODE_UNAUTHENTICATED,
             "that is not a key; one is \"" KEY_PREFIX "\" and %d hex digits", KEY_DIGITS);
        return NULL;
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
}

PbCaller *directory_authenticate(const char *authorization, GError **err)
{
    g_autofree char *hash = hash_key(authorization, err);
    PbCaller *caller = hash ? recall(&keys, hash, METHOD_AUTHENTICATE) : NULL;
    PbAuthenticateRequest request = PB_INIT(AuthenticateRequest);
    uint64_t generation = keys.generation;

    if (!hash || caller)
        return caller;
    request.key_hash = hash;
    g_autoptr(GBytes) packed = pb_pack(&request);
    caller = ask(METHOD_AUTHENTICATE, NULL, packed, true, err);
    if (caller)
        remember(&keys, generation, hash, caller->key_id, caller);
    return caller;
}

static char *route_question(const PbCaller *caller, GBytes *request)
{
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, request);

    return g_strdup_printf("%s %d %s %s", digest, caller->role, caller->key_id, caller->tenant);
}

PbAcquireResponse *directory_acquire(const PbCaller *caller, const PbAcquireRequest *request,
                                     bool *remembered, GError **err)
{
    bool ephemeral = !*request->sandbox && !*request->session;
    g_autoptr(GBytes) packed = pb_pack(request);
    g_autofree char *question = ephemeral ? NULL : route_question(caller, packed);
    PbAcquireResponse *route = question ? recall(&routes, question, METHOD_ACQUIRE) : NULL;
    uint64_t generation = routes.generation;

    *remembered = route != NULL;
    if (route) {
        route->created = false;
        return route;
    }
    /* A name or session leads to one sandbox however often it is asked for. */
    route = ask(METHOD_ACQUIRE, caller, packed, !ephemeral, err);
    if (route && question)
        remember(&routes, generation, question, route->sandbox->id, route);
    return route;
}

void directory_forget_sandbox(const char *id)
{
    cache_forget(&routes, id);
}

GBytes *handle_forget(const PbCaller *caller, PbForgetRequest *request, GError **err)
{
    for (size_t i = 0; i < request->n_sandbox_ids; i++)
        directory_forget_sandbox(request->sandbox_ids[i]);
    for (size_t i = 0; i < request->n_key_ids; i++)
        cache_forget(&keys, request->key_ids[i]);
    return pb_pack(&(PbNothing)PB_INIT(Nothing));
}
