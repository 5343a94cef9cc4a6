#include "scheduler/core/audit/anchors.h"

#include "scheduler/core/document.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/tenants/key.h"
#include "scheduler/core/tenants/tenant.h"

#define RETENTION_NAME "all"
#define RETENTION_SECONDS (90 * 24 * 3600)
#define RETENTION_SECONDS_MIN 3600
/* Each writer adds this to the time between a writer's anchors: so 200 a second, in all. */
#define ANCHOR_MS_PER_WRITER 5
#define CHAINS_PER_NODE_MAX 100
#define LANDMARKS_PER_RETENTION 8
#define LANDMARKS_MAX 16

static PbAuditRetention retention_of(const core *c)
{
    const PbDocument *set = document_find(c, "", PB_DOCUMENT_AUDIT_RETENTION, RETENTION_NAME);
    PbAuditRetention usual = PB_INIT(AuditRetention);

    usual.seconds = RETENTION_SECONDS;
    return set ? *set->audit_retention : usual;
}

int64_t audit_first_hour(const core *c, int64_t wall_us)
{
    PbAuditRetention kept = retention_of(c);
    int64_t by_age = kept.seconds ? hour_of(wall_us - (int64_t)kept.seconds * G_USEC_PER_SEC) : 0;

    return MAX(kept.first_hour, by_age);
}

static PbAuditSettings settings_of(const core *c)
{
    PbAuditSettings settings = PB_INIT(AuditSettings);

    settings.retention_case = PB_AUDIT_SETTINGS_RETENTION_SECONDS;
    settings.retention_seconds = retention_of(c).seconds;
    return settings;
}

bool handle_get_audit_settings(core *c, call *from, const PbGetAuditSettingsRequest *request,
                               GError **err)
{
    PbAuditSettings reply = settings_of(c);

    return call_reply(c, from, &reply);
}

bool handle_update_audit_settings(core *c, call *from, const PbAuditSettings *request, GError **err)
{
    PbAuditRetention record = PB_INIT(AuditRetention);

    if (request->retention_seconds && request->retention_seconds < RETENTION_SECONDS_MIN)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "entries are kept by the hour, so a retention of %u s is too short; give at "
                    "least an hour",
                    request->retention_seconds);
    if (!check_store(c, err))
        return false;
    record.seconds = request->retention_seconds;
    record.first_hour = audit_first_hour(c, c->wall_us);
    if (request->retention_case)
        store_document(c, DOCUMENT("", RETENTION_NAME, AUDIT_RETENTION, audit_retention, &record));
    PbAuditSettings reply = settings_of(c);
    return reply_when_stored(c, from, &reply);
}

static PbAuditAnchor *anchor_of(const core *c, const char *chain, int64_t wall_us)
{
    const PbDocument *found = document_find(c, "", PB_DOCUMENT_AUDIT_ANCHOR, chain);

    return found && found->audit_anchor->hour >= audit_first_hour(c, wall_us) ? found->audit_anchor
                                                                              : NULL;
}

static bool check_owner(const char *writer, const char *chain, GError **err)
{
    g_autofree char *owner = chain_writer(chain);

    return g_strcmp0(owner, writer) == 0 ||
           fail(err, CODE_PERMISSION_DENIED, "that is not a chain of %s's", writer);
}

PbOpenedChain *chain_open(const core *c, const struct secret_key *root, const char *writer,
                          const char *chain, int64_t wall_us, GError **err)
{
    PbOpenedChain reply = PB_INIT(OpenedChain);

    if (!check_owner(writer, chain, err))
        return NULL;
    struct chain derived = chain_derive(root, c->cluster->id, chain);
    reply.cluster_id = c->cluster->id;
    reply.key = (ProtobufCBinaryData){ sizeof derived.key.bytes, derived.key.bytes };
    reply.anchor = anchor_of(c, chain, wall_us);
    reply.first_hour = audit_first_hour(c, wall_us);
    reply.anchor_ms = (c->node_list->len + c->api_links->len) * ANCHOR_MS_PER_WRITER;
    return pb_copy(&reply);
}

static bool check_room_for_chain(const core *c, const char *writer, GError **err)
{
    g_autofree char *prefix = g_strconcat(writer, ".", NULL);
    g_autoptr(GPtrArray) next =
        documents_list(c, "", PB_DOCUMENT_AUDIT_ANCHOR, prefix, CHAINS_PER_NODE_MAX);

    return !g_str_has_prefix(writer, "node-") || next->len < CHAINS_PER_NODE_MAX ||
           !g_str_has_prefix(((PbDocument *)next->pdata[next->len - 1])->name, prefix) ||
           fail(err, CODE_RESOURCE_EXHAUSTED, "%s has %d chains, which is the limit", writer,
                CHAINS_PER_NODE_MAX);
}

/*
 * A writer has its own key, so it could go on from its anchor with a batch that calls all before it
 * expired. Places where the anchor stood earlier give that away.
 */
static GPtrArray *list_landmarks(const core *c, const PbAuditAnchor *left)
{
    GPtrArray *kept = g_ptr_array_new_with_free_func(pb_free);
    int64_t first_hour = audit_first_hour(c, c->wall_us);
    int64_t hours = (retention_of(c).seconds ?: RETENTION_SECONDS) / 3600;

    if (!left)
        return kept;
    for (size_t i = 0; i < left->n_landmarks; i++)
        if (left->landmarks[i]->hour >= first_hour)
            g_ptr_array_add(kept, pb_copy(left->landmarks[i]));
    const PbAuditAnchor *last = kept->len ? kept->pdata[kept->len - 1] : NULL;
    PbAuditAnchor bare = *left;

    bare.n_landmarks = 0;
    if (!last || left->hour - last->hour > hours / LANDMARKS_PER_RETENTION)
        g_ptr_array_add(kept, pb_copy(&bare));
    if (kept->len > LANDMARKS_MAX)
        g_ptr_array_remove_index(kept, LANDMARKS_MAX / 2);
    return kept;
}

bool chain_anchor(core *c, const char *writer, const PbAnchorChainRequest *request, GError **err)
{
    PbAuditAnchor moved = PB_INIT(AuditAnchor);
    uint8_t digest[DIGEST_SIZE];

    if (!check_owner(writer, request->chain, err) || !check_store(c, err))
        return false;
    if (request->from_digest.len != DIGEST_SIZE || !request->macs.len ||
        request->macs.len % DIGEST_SIZE)
        return fail(err, CODE_INVALID_ARGUMENT, "a digest and each MAC have %d bytes", DIGEST_SIZE);
    const PbAuditAnchor *anchor = anchor_of(c, request->chain, c->wall_us);
    struct head old = head_of_anchor(anchor);
    memcpy(digest, request->from_digest.data, DIGEST_SIZE);
    if (!anchor && !check_room_for_chain(c, writer, err))
        return false;
    if (anchor && (memcmp(digest, old.digest, DIGEST_SIZE) != 0 ||
                   request->sequence <= old.sequence || request->hour < old.hour))
        return fail(err, CODE_ABORTED, "an anchor only moves forward, from where it is");
    for (size_t at = 0; at < request->macs.len; at += DIGEST_SIZE)
        digest_advance(digest, request->macs.data + at);
    moved.sequence = request->sequence;
    moved.hour = request->hour;
    moved.digest = (ProtobufCBinaryData){ DIGEST_SIZE, digest };
    g_autoptr(GPtrArray) landmarks = list_landmarks(c, anchor);
    LIST_LEND(&moved, landmarks, landmarks);
    store_document(c, DOCUMENT("", request->chain, AUDIT_ANCHOR, audit_anchor, &moved));
    return true;
}

bool handle_anchor_chain(core *c, call *from, const PbAnchorChainRequest *request, GError **err)
{
    const struct link *link = g_hash_table_lookup(c->links, &from->link);
    g_autofree char *writer = writer_of_peer(link->node_name);

    return chain_anchor(c, writer, request, err) && reply_when_stored(c, from, NULL);
}

GHashTable *anchors_copy(const core *c, int64_t wall_us)
{
    g_autoptr(GPtrArray) all = documents_list(c, "", PB_DOCUMENT_AUDIT_ANCHOR, "", SIZE_MAX);
    GHashTable *heads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    int64_t first_hour = audit_first_hour(c, wall_us);

    for (unsigned i = 0; i < all->len; i++) {
        const PbDocument *document = all->pdata[i];
        const PbAuditAnchor *anchor = document->audit_anchor;
        struct anchorage both = { head_of_anchor(anchor) };

        for (size_t j = anchor->n_landmarks; j-- && anchor->landmarks[j]->hour >= first_hour;)
            both.landmark = head_of_anchor(anchor->landmarks[j]);
        if (anchor->hour >= first_hour)
            g_hash_table_insert(heads, g_strdup(document->name), g_memdup2(&both, sizeof both));
    }
    return heads;
}

void anchors_drop_expired(core *c)
{
    g_autoptr(GPtrArray) all = documents_list(c, "", PB_DOCUMENT_AUDIT_ANCHOR, "", SIZE_MAX);
    int64_t first_hour = audit_first_hour(c, c->wall_us);

    for (unsigned i = 0; i < all->len && !c->stall; i++)
        if (((const PbDocument *)all->pdata[i])->audit_anchor->hour < first_hour)
            erase_document(c, all->pdata[i]);
}

bool audit_scope(core *c, const char *key_id, const char **tenant, int64_t *created_us,
                 GError **err)
{
    call from = { .key_id = (char *)key_id };

    *created_us = 0;
    if (!authorize(c, &from, methods[METHOD_LIST_AUDIT].role, err))
        return false;
    if (from.key->role == PB_ROLE_OPERATOR)
        return true;
    const struct tenant *own = tenant_named(c, &from, *tenant, err);
    if (!own)
        return false;
    *tenant = own->name;
    *created_us = own->record->created_us;
    return true;
}
