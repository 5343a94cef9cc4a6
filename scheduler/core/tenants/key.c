#include "scheduler/core/tenants/key.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/record.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/tenants/tenant.h"

#define KEYS_MAX 1000

void key_unload(core *c, const char *id)
{
    PbKeyRecord *old = g_hash_table_lookup(c->keys, id);

    if (!old)
        return;
    g_ptr_array_remove(tenant_get(c, old->tenant)->keys, old);
    g_hash_table_remove(c->keys_by_hash, old->hash);
    g_hash_table_remove(c->keys, id);
}

void key_load(core *c, const PbKeyRecord *record)
{
    PbKeyRecord *kept = pb_copy(record);

    key_unload(c, kept->id);
    c->last_created_us = MAX(c->last_created_us, kept->created_us);
    g_hash_table_insert(c->keys, kept->id, kept);
    g_hash_table_replace(c->keys_by_hash, kept->hash, kept);
    g_ptr_array_add(tenant_get(c, kept->tenant)->keys, kept);
}

const PbKeyRecord *key_add(core *c, const char *tenant, const PbCreateKeyRequest *request,
                           const char *hash)
{
    g_autofree char *id = new_id(c, "key-", 8);
    PbKeyRecord record = PB_INIT(KeyRecord);

    record.id = id;
    record.hash = (char *)hash;
    record.tenant = (char *)tenant;
    record.role = request->role ? request->role : PB_ROLE_MEMBER;
    record.name = *request->name ? request->name : id;
    record.created_us = new_created_us(c);
    if (request->expires_in_seconds)
        record.expires_us = c->wall_us + (int64_t)request->expires_in_seconds * G_USEC_PER_SEC;
    store_key(c, &record);
    return g_hash_table_lookup(c->keys, id);
}

/* The tenant of a key that works. */
static struct tenant *holder_of(core *c, const PbKeyRecord *key, GError **err)
{
    struct tenant *tenant = key ? tenant_get(c, key->tenant) : NULL;

    if (!tenant || tenant->record->deleting)
        fail(err, CODE_UNAUTHENTICATED,
             "this cluster does not know that key, or it has been revoked; check PADDOCK_TOKEN, "
             "or ask an operator for a key");
    else if (key->expires_us && key->expires_us <= c->wall_us)
        fail(err, CODE_UNAUTHENTICATED,
             "key %s has expired; ask an admin of tenant %s for a new one", key->id, tenant->name);
    else if (tenant->record->suspended)
        fail(err, CODE_PERMISSION_DENIED,
             "tenant %s is suspended, though its sandboxes are kept; ask an operator to resume it",
             tenant->name);
    else
        return tenant;
    return NULL;
}

static bool check_role(const PbKeyRecord *key, PbRole least, GError **err)
{
    if (key->role >= least)
        return true;
    g_autofree char *needed = pb_enum_word(PB_TYPE(Role), least);
    g_autofree char *has = pb_enum_word(PB_TYPE(Role), key->role);

    return fail(err, CODE_PERMISSION_DENIED,
                "this needs a key with the role %s or higher, and yours is %s", needed, has);
}

bool authorize(core *c, call *from, PbRole least, GError **err)
{
    from->key = g_hash_table_lookup(c->keys, from->key_id);
    from->tenant = holder_of(c, from->key, err);
    return from->tenant && check_role(from->key, least, err);
}

bool core_authorize(core *self, const char *key_id, PbRole least, int64_t wall_us, GError **err)
{
    self->wall_us = wall_us;
    return authorize(self, &(call){ .key_id = (char *)key_id }, least, err);
}

bool handle_authenticate(core *c, call *from, const PbAuthenticateRequest *request, GError **err)
{
    const PbKeyRecord *key = g_hash_table_lookup(c->keys_by_hash, request->key_hash);
    const struct tenant *tenant = holder_of(c, key, err);
    PbCaller caller = PB_INIT(Caller);

    if (!tenant)
        return false;
    caller.tenant = key->tenant;
    caller.tenant_created_us = tenant->record->created_us;
    caller.key_id = key->id;
    caller.role = key->role;
    caller.expires_us = key->expires_us;
    caller.requests_per_second = tenant->record->quotas->requests_per_second;
    return call_reply(c, from, &caller);
}

static bool is_lasting_operator(const PbKeyRecord *key)
{
    return key->role == PB_ROLE_OPERATOR && !key->expires_us;
}

bool check_operator_remains(const core *c, const PbKeyRecord *key, const struct tenant *tenant,
                            GError **err)
{
    GHashTableIter each;

    if (key && !is_lasting_operator(key))
        return true;
    g_hash_table_iter_init(&each, c->keys);
    for (const PbKeyRecord *other; g_hash_table_iter_next(&each, NULL, (void **)&other);) {
        if (other == key || !is_lasting_operator(other))
            continue;
        const struct tenant *its = g_hash_table_lookup(c->tenants, other->tenant);
        if (its != tenant && !its->record->suspended && !its->record->deleting)
            return true;
    }
    return fail(err, CODE_FAILED_PRECONDITION,
                "%s %s %s the last operator key that never expires; first make another%s with "
                "`paddock key create --role operator`",
                key ? "key" : "tenant", key ? key->id : tenant->name, key ? "is" : "holds",
                key ? "" : " in another tenant");
}

static PbKey *describe(const PbKeyRecord *record)
{
    PbKey key = PB_INIT(Key);
    PbTimestamp created = timestamp_of(record->created_us);
    PbTimestamp expires = timestamp_of(record->expires_us);

    key.id = record->id;
    key.name = record->name;
    key.tenant = record->tenant;
    key.role = record->role;
    key.created_at = &created;
    key.expires_at = record->expires_us ? &expires : NULL;
    return pb_copy(&key);
}

static int by_age(const void *a, const void *b)
{
    const PbKeyRecord *first = *(PbKeyRecord *const *)a, *second = *(PbKeyRecord *const *)b;

    return (first->created_us > second->created_us) - (first->created_us < second->created_us);
}

GPtrArray *keys_describe(const struct tenant *tenant)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(pb_free);

    g_ptr_array_sort(tenant->keys, by_age);
    for (unsigned i = 0; i < tenant->keys->len; i++)
        g_ptr_array_add(keys, describe(tenant->keys->pdata[i]));
    return keys;
}

bool handle_who_am_i(core *c, call *from, const PbWhoAmIRequest *request, GError **err)
{
    g_autoptr(PbKey) reply = describe(from->key);

    return call_reply(c, from, reply);
}

static bool check_new_key(const call *from, const struct tenant *tenant,
                          const PbCreateKeyRequest *request, GError **err)
{
    if ((unsigned)request->role > PB_ROLE_OPERATOR)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "role: choose read-only, member, admin or operator");
    if (tenant->keys->len >= KEYS_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "tenant %s has %d keys, which is the limit; revoke those that have expired or "
                    "are no longer used",
                    tenant->name, KEYS_MAX);
    return check_role(from->key, request->role, err) &&
           (!*request->name || name_check("key", request->name, err));
}

bool handle_add_key(core *c, call *from, const PbAddKeyRequest *request, GError **err)
{
    static const PbCreateKeyRequest plain = PB_INIT(CreateKeyRequest);
    const PbCreateKeyRequest *asked = request->key ? request->key : &plain;

    if (!authorize(c, from, methods[METHOD_CREATE_KEY].role, err))
        return false;
    const struct tenant *tenant = tenant_named(c, from, asked->tenant, err);
    if (!tenant || !tenant_check_living(tenant, err) ||
        !key_hash_check("key_hash", request->key_hash, err) || !check_store(c, err))
        return false;
    /* Each call has a secret of its own, so a hash that we know is that of an earlier try. */
    const PbKeyRecord *key = g_hash_table_lookup(c->keys_by_hash, request->key_hash);
    if (key && !g_str_equal(key->tenant, tenant->name))
        return fail(err, CODE_ALREADY_EXISTS, "that secret is in use; make the key again");
    if (!key && !check_new_key(from, tenant, asked, err))
        return false;

    g_autoptr(PbKey) reply =
        describe(key ? key : key_add(c, tenant->name, asked, request->key_hash));
    return reply_when_stored(c, from, reply);
}

bool handle_list_keys(core *c, call *from, const PbListKeysRequest *request, GError **err)
{
    const struct tenant *tenant = tenant_named(c, from, request->tenant, err);
    if (!tenant)
        return false;
    g_autoptr(GPtrArray) keys = keys_describe(tenant);
    PbListKeysResponse reply = PB_INIT(ListKeysResponse);

    LIST_LEND(&reply, keys, keys);
    return call_reply(c, from, &reply);
}

bool key_revoked_itself(const core *c, const call *from)
{
    return from->method->id == METHOD_REVOKE_KEY && from->retried &&
           g_str_equal(((const PbRevokeKeyRequest *)from->request)->id, from->key_id) &&
           !g_hash_table_contains(c->keys, from->key_id);
}

bool reply_as_revoked(core *c, call *to, GError **err)
{
    PbKey reply = PB_INIT(Key);

    reply.id = ((const PbRevokeKeyRequest *)to->request)->id;
    return check_store(c, err) && reply_when_stored(c, to, &reply);
}

bool handle_revoke_key(core *c, call *from, const PbRevokeKeyRequest *request, GError **err)
{
    const PbKeyRecord *key = g_hash_table_lookup(c->keys, request->id);

    if (!key || !tenant_named(c, from, key->tenant, NULL))
        return from->retried
                   ? reply_as_revoked(c, from, err)
                   : fail(err, CODE_NOT_FOUND,
                          "there is no key %.80s; `paddock key list` shows the ids", request->id);
    if (!check_role(from->key, key->role, err) || !check_operator_remains(c, key, NULL, err) ||
        !check_store(c, err))
        return false;
    g_autoptr(PbKey) reply = describe(key);

    erase_key(c, key);
    forget_when_stored(c, FORGET_KEY, reply->id);
    return reply_when_stored(c, from, reply);
}
