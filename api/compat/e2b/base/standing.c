#include "api/compat/e2b/base/standing.h"

#include <string.h>

#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/base/visit.h"
#include "api/server/allowance.h"
#include "api/server/keys.h"
#include "api/server/routes.h"
#include "api/server/scheduler.h"

/* As for keys not seen before, this bounds what strangers cost the scheduler. */
static const struct limits for_strangers = { 1000, 1024 };

static GBytes *recall(const char *question)
{
    return scheduler_is_trusted() ? cache_get(routes_cache(), question) : NULL;
}

/* Unless something was forgotten since it was asked, which the answer may be older than. */
static void remember(const char *question, const char *id, const void *answer, uint64_t generation)
{
    g_autoptr(GBytes) packed = pb_pack(answer);

    if (generation == routes_cache()->generation)
        cache_put(routes_cache(), question, id, packed);
}

PbSandbox *e2b_find_running(const char *key_hash, const char *id, GError **err)
{
    g_autoptr(PbSandbox) sandbox = e2b_find(key_hash, id, err);

    if (sandbox && sandbox->lease->halted) {
        e2b_fail_absent(e2b_id(id), err);
        return NULL;
    }
    return g_steal_pointer(&sandbox);
}

PbSandbox *e2b_admit(const char *key_hash, const char *id, GError **err)
{
    g_autofree char *question = g_strjoin(" ", "e2b", id, key_hash, NULL);
    GBytes *known = keys_last_known(key_hash) ? recall(question) : NULL;
    uint64_t generation = routes_cache()->generation;

    if (known)
        return pb_unpack(PB_TYPE(Sandbox), known, err);
    g_autoptr(PbSandbox) sandbox = e2b_find(key_hash, id, err);

    if (sandbox && !sandbox->lease->halted)
        remember(question, id, sandbox, generation);
    if (!sandbox || !sandbox->lease->halted)
        return g_steal_pointer(&sandbox);
    if (*e2b_note(sandbox->lease, NOTE_WAKES) && !*e2b_note(sandbox->lease, NOTE_COLD))
        return e2b_wake(key_hash, id, MAX(sandbox->lease->seconds, E2B_TIMEOUT_SECONDS), false,
                        &(bool){ false }, err);
    e2b_fail_absent(e2b_id(id), err);
    return NULL;
}

static char *recall_public_key(const char *question)
{
    GBytes *known = recall(question);
    g_autoptr(PbLeaseHolder) holder = known ? pb_unpack(PB_TYPE(LeaseHolder), known, NULL) : NULL;
    const PbCaller *key = holder ? keys_last_known(holder->key_hash) : NULL;

    return key && (!key->expires_us || key->expires_us > g_get_real_time())
               ? g_strdup(holder->key_hash)
               : NULL;
}

char *e2b_public_key(const char *id, GError **err)
{
    PbLeaseHoldersRequest request = PB_INIT(LeaseHoldersRequest);
    g_autofree char *question = g_strconcat("e2b public ", id, NULL);
    uint64_t generation = routes_cache()->generation;
    char *known = recall_public_key(question);

    if (known)
        return known;
    request.sandbox = (char *)id;
    g_autoptr(allowance) asking =
        allowance_enter("traffic without a token", for_strangers, now_ms(), err);
    g_autoptr(PbLeaseHolders) found =
        asking ? scheduler_call_pb(METHOD_LIST_LEASE_HOLDERS, NULL, &request, err) : NULL;

    if (found && found->n_holders && *e2b_note(found->lease, NOTE_PUBLIC)) {
        remember(question, id, found->holders[0], generation);
        return g_strdup(found->holders[0]->key_hash);
    }
    if (found)
        fail(err, CODE_PERMISSION_DENIED,
             "no sandbox of this id takes public traffic; send its trafficAccessToken in the "
             "header E2B-Traffic-Access-Token, or create it with network.allowPublicTraffic");
    return NULL;
}

bool e2b_is_gone(const struct e2b_visit *visit)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbSandbox) sandbox = e2b_find_running(visit->key_hash, visit->sandbox, &error);

    return !sandbox && error_code(error) == CODE_NOT_FOUND;
}

void e2b_answer_gone(const struct e2b_visit *visit)
{
    json_t *body = e2b_error_json(502, "The sandbox was not found");

    json_object_set_new(body, "sandboxId", json_string(e2b_id(visit->sandbox)));
    e2b_answer(visit->exchange, 502, NULL, body);
}
