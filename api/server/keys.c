#include "api/server/keys.h"

#include <string.h>

#include "api/server/cache.h"
#include "api/server/handlers.h"
#include "api/server/scheduler.h"
#include "common/pki/token.h"

#define SCHEME "Bearer "
#define ASKS_MAX 8

struct key {
    PbCaller *caller;
    bool current;
};

static struct {
    /* By hash. Only keys that the scheduler accepted, so no stranger can make it grow. */
    GHashTable *accepted;
    struct cache refused; /* of Status */
    GQueue asks;          /* of GPtrArray: the Forgets that each has crossed, NULL for a new link */
} keys = { .refused.size_max = 4 << 20 };

static const char *bearer_of(const char *authorization, const char *what, GError **err)
{
    if (authorization && g_ascii_strncasecmp(authorization, SCHEME, strlen(SCHEME)) == 0)
        return authorization + strlen(SCHEME) + strspn(authorization + strlen(SCHEME), " ");
    fail(err, CODE_UNAUTHENTICATED,
         "this call needs a %s; send it in the header \"Authorization: Bearer ...\"", what);
    return NULL;
}

static char *hash_of(const char *secret)
{
    return secret ? secret_hash(secret) : NULL;
}

char *key_hash_of(const char *authorization, GError **err)
{
    const char *key = bearer_of(authorization, "key", err);
    int digits = 2 * API_KEY_BYTES;

    if (!key ||
        (g_str_has_prefix(key, API_KEY_PREFIX) && strlen(key) == strlen(API_KEY_PREFIX) + digits))
        return hash_of(key);
    fail(err, CODE_UNAUTHENTICATED,
         "that is not a key; one is \"" API_KEY_PREFIX "\" and %d hex digits", digits);
    return NULL;
}

char *token_hash_of(const char *authorization, GError **err)
{
    return hash_of(bearer_of(authorization, "node token", err));
}

GBytes *handle_create_key(const PbCaller *caller, PbCreateKeyRequest *request, GError **err)
{
    g_autofree char *secret = secret_new();
    g_autofree char *hash = hash_of(secret);
    PbAddKeyRequest addition = PB_INIT(AddKeyRequest);
    PbCreateKeyResponse response = PB_INIT(CreateKeyResponse);

    addition.key = request;
    addition.key_hash = hash;
    g_autoptr(PbKey) key = scheduler_call_pb(METHOD_ADD_KEY, caller, &addition, err);
    response.key = key;
    response.secret = secret;
    return key ? pb_pack(&response) : NULL;
}

static void key_free(void *arg)
{
    g_autofree struct key *key = arg;

    pb_free(key->caller);
}

static GHashTable *accepted(void)
{
    if (!keys.accepted)
        keys.accepted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, key_free);
    return keys.accepted;
}

const PbCaller *keys_last_known(const char *hash)
{
    const struct key *key = g_hash_table_lookup(accepted(), hash);

    return key ? key->caller : NULL;
}

bool keys_has_answer(const char *hash)
{
    const struct key *key = g_hash_table_lookup(accepted(), hash);

    return (key ? key->current : cache_get(&keys.refused, hash) != NULL) && scheduler_is_trusted();
}

static PbCaller *recall(const char *hash, GError **err)
{
    const PbCaller *caller = keys_last_known(hash);

    if (!caller) {
        g_autoptr(PbStatus) why = pb_unpack(PB_TYPE(Status), cache_get(&keys.refused, hash), NULL);

        g_propagate_error(err, error_from_wire(why->code, why->message));
        return NULL;
    }
    if (caller->expires_us && caller->expires_us <= g_get_real_time()) {
        fail(err, CODE_UNAUTHENTICATED, KEY_EXPIRED);
        return NULL;
    }
    return pb_copy(caller);
}

static void remember_refusal(const char *hash, const GError *refusal)
{
    PbStatus status = PB_INIT(Status);

    status.code = error_code(refusal);
    status.message = refusal->message;
    g_autoptr(GBytes) packed = pb_pack(&status);
    g_hash_table_remove(accepted(), hash);
    cache_put(&keys.refused, hash, "", packed);
}

static bool is_named_in(const GPtrArray *forgets, const PbCaller *key)
{
    for (unsigned i = 0; i < forgets->len; i++)
        if (forget_names(forgets->pdata[i], key))
            return true;
    return false;
}

/* Sets *settled unless the key was forgotten meanwhile, which the answer may be older than. */
static bool ask(const char *hash, bool *settled, GError **err)
{
    PbAuthenticateRequest request = PB_INIT(AuthenticateRequest);
    g_autoptr(GPtrArray) crossed = g_ptr_array_new_with_free_func(pb_free);
    GList link = { crossed };
    g_autoptr(GError) error = NULL;

    request.key_hash = (char *)hash;
    g_queue_push_tail_link(&keys.asks, &link);
    g_autoptr(PbCaller) caller = scheduler_call_pb(METHOD_AUTHENTICATE, NULL, &request, &error);
    g_queue_unlink(&keys.asks, &link);
    if (!caller) {
        if (error_refuses_key(error) && !crossed->len)
            remember_refusal(hash, error);
        return fail_with(err, error);
    }
    *settled = !is_named_in(crossed, caller);
    if (*settled)
        g_hash_table_insert(
            accepted(), g_strdup(hash),
            g_memdup2(&(struct key){ g_steal_pointer(&caller), true }, sizeof(struct key)));
    return true;
}

PbCaller *keys_identify(const char *hash, GError **err)
{
    bool settled = keys_has_answer(hash);

    cache_count_lookup("keys", settled);
    for (int left = ASKS_MAX; !settled && left > 0; left--)
        if (!ask(hash, &settled, err))
            return NULL;
    if (settled)
        return recall(hash, err);
    fail(err, CODE_UNAVAILABLE, "keys are changing too fast to check this one; try again");
    return NULL;
}

bool error_refuses_key(const GError *error)
{
    return error_code(error) == CODE_UNAUTHENTICATED || error_code(error) == CODE_PERMISSION_DENIED;
}

bool forget_ends(const PbForgetRequest *forget, const PbCaller *key)
{
    return forget && words_contain(forget->key_ids, forget->n_key_ids, key->key_id);
}

bool forget_names(const PbForgetRequest *forget, const PbCaller *key)
{
    return !forget || forget_ends(forget, key) ||
           words_contain(forget->tenants, forget->n_tenants, key->tenant);
}

/* True for a key that no longer works, which is dropped. */
static gboolean doubt_if_named(void *hash, void *value, void *forget)
{
    struct key *key = value;

    key->current = key->current && !forget_names(forget, key->caller);
    return forget_ends(forget, key->caller);
}

void keys_forget(const PbForgetRequest *forget)
{
    /* A refusal does not say whose the key is, and its tenant may have been let back in. */
    cache_forget_all(&keys.refused);
    g_hash_table_foreach_remove(accepted(), doubt_if_named, (void *)forget);
    for (const GList *each = keys.asks.head; each; each = each->next)
        g_ptr_array_add(each->data, forget ? pb_copy(forget) : NULL);
}
