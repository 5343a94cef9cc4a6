#include "scheduler/core/record.h"

#include "scheduler/core/action.h"
#include "scheduler/core/fleet.h"
#include "scheduler/core/sandbox.h"
#include "scheduler/core/settings.h"

#define RECORD_VERSION 1
#define CLUSTER_KEY "cluster"
#define TENANT_PREFIX "tenant/"
#define KEY_PREFIX "key/"
#define SANDBOX_PREFIX "sandbox/"
#define SHA256_DIGITS 64

char *new_id(const core *c, const char *prefix, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t bytes[SANDBOX_ID_BYTES];
    GString *id = g_string_new(prefix);

    g_assert(size <= sizeof bytes);
    c->random_bytes(bytes, size);
    for (size_t i = 0; i < size; i++) {
        g_string_append_c(id, digits[bytes[i] >> 4]);
        g_string_append_c(id, digits[bytes[i] & 15]);
    }
    return g_string_free(id, FALSE);
}

static PbRecord record_of(int kind)
{
    PbRecord record = PB_INIT(Record);

    record.version = RECORD_VERSION;
    record.kind_case = kind;
    return record;
}

char *sandbox_key(const struct sandbox *sandbox)
{
    return g_strconcat(SANDBOX_PREFIX, sandbox->id, NULL);
}

GBytes *sandbox_record(const struct sandbox *sandbox, PbPlacement *placement)
{
    PbRecord record = record_of(PB_RECORD_SANDBOX);
    PbSandboxRecord fields = PB_INIT(SandboxRecord);

    fields.placement = placement;
    fields.node = sandbox->node->name;
    fields.store_id = sandbox->store_id;
    if (sandbox->kind == PB_SANDBOX_KIND_SESSION)
        fields.affinity = sandbox->affinity;
    fields.key_id = sandbox->key_id;
    fields.created_us = sandbox->created_us;
    record.sandbox = &fields;
    return pb_pack(&record);
}

static void unload(core *c, const char *key)
{
    if (g_str_has_prefix(key, SANDBOX_PREFIX)) {
        struct sandbox *old = g_hash_table_lookup(c->sandboxes, key + strlen(SANDBOX_PREFIX));

        if (old)
            sandbox_delete(c, old);
    } else if (g_str_has_prefix(key, KEY_PREFIX)) {
        const PbKeyRecord *old = g_hash_table_lookup(c->keys, key + strlen(KEY_PREFIX));

        if (old) {
            g_hash_table_remove(c->keys_by_hash, old->hash);
            g_hash_table_remove(c->keys, old->id);
        }
    }
}

static bool is_under(const char *key, const char *prefix, const char *id)
{
    return g_str_has_prefix(key, prefix) && g_str_equal(key + strlen(prefix), id);
}

static bool load_sandbox(core *c, const char *key, const PbSandboxRecord *record)
{
    const PbPlacement *placement = record->placement;

    if (!placement || !placement->settings || !is_sandbox_id(placement->id) ||
        !is_under(key, SANDBOX_PREFIX, placement->id))
        return false;
    sandbox_assign(sandbox_add(c, record), node_get(c, record->node), record->store_id,
                   placement->template_digest, placement->epoch);
    return true;
}

static bool load_key(core *c, const char *key, const PbKeyRecord *record)
{
    if (!is_under(key, KEY_PREFIX, record->id))
        return false;
    PbKeyRecord *kept = pb_copy(record);
    g_hash_table_insert(c->keys, kept->id, kept);
    g_hash_table_replace(c->keys_by_hash, kept->hash, kept);
    return true;
}

static bool load(core *c, const char *key, const PbRecord *record)
{
    switch (record->kind_case) {
    case PB_RECORD_CLUSTER:
        g_free(c->cluster_id);
        c->cluster_id = g_strdup(record->cluster->id);
        return true;
    case PB_RECORD_TENANT:
        tenant_get(c, record->tenant->name);
        return true;
    case PB_RECORD_KEY:
        return load_key(c, key, record->key);
    case PB_RECORD_SANDBOX:
        return load_sandbox(c, key, record->sandbox);
    default:
        return false;
    }
}

bool core_load(core *self, const char *key, GBytes *value, GError **err)
{
    g_assert(!self->term);
    unload(self, key);
    if (!value)
        return true;
    /* Skipping a sandbox's record would have its node told to remove it. */
    g_autoptr(PbRecord) record = pb_unpack(PB_TYPE(Record), value, NULL);
    if (record && record->version > RECORD_VERSION)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the record %s has version %u, and this scheduler reads up to %d; run the "
                    "newer release of Paddock that wrote it",
                    key, record->version, RECORD_VERSION);
    return (record && record->version && load(self, key, record)) ||
           fail(err, CODE_DATA_LOSS, "the record %s is damaged; restore etcd from a backup", key);
}

/* Takes the key. */
static void store(core *c, char *key, const PbRecord *record)
{
    load(c, key, record);
    write_record(c, key, pb_pack(record), (struct write){ 0 });
}

static bool check_founder(const char *tenant, const char *key_hash, GError **err)
{
    if (!tenant || !key_hash)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "etcd holds no cluster yet; set first_tenant and first_key_hash to make one");
    if (strspn(key_hash, "0123456789abcdef") != SHA256_DIGITS || key_hash[SHA256_DIGITS])
        return fail(err, CODE_INVALID_ARGUMENT,
                    "first_key_hash must be the key's SHA-256, as %d lower-case hex digits",
                    SHA256_DIGITS);
    return name_check("tenant", tenant, err);
}

bool core_found(core *self, const char *tenant, const char *key_hash, GError **err)
{
    if (!check_founder(tenant, key_hash, err))
        return false;
    g_autofree char *key_id = new_id(self, "key-", 8);
    g_autofree char *cluster_id = new_id(self, "cluster-", 8);
    PbTenantRecord first_tenant = PB_INIT(TenantRecord);
    PbKeyRecord first_key = PB_INIT(KeyRecord);
    PbClusterRecord cluster = PB_INIT(ClusterRecord);
    PbRecord record = record_of(PB_RECORD_TENANT);

    first_tenant.name = first_key.tenant = (char *)tenant;
    record.tenant = &first_tenant;
    store(self, g_strconcat(TENANT_PREFIX, tenant, NULL), &record);

    first_key.id = key_id;
    first_key.hash = (char *)key_hash;
    first_key.role = PB_ROLE_OPERATOR;
    record = record_of(PB_RECORD_KEY);
    record.key = &first_key;
    store(self, g_strconcat(KEY_PREFIX, key_id, NULL), &record);

    cluster.id = cluster_id;
    record = record_of(PB_RECORD_CLUSTER);
    record.cluster = &cluster;
    store(self, g_strdup(CLUSTER_KEY), &record);
    return true;
}
