#include "scheduler/core/grants/authority.h"

#include "common/base/trust.h"
#include "common/pki/certificate.h"
#include "scheduler/core/document.h"
#include "scheduler/core/grants/egress.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/secrets.h"

#define DOCUMENT_NAME "grants"
#define LABEL(tenant) (&(struct seal_label){ tenant, "authority", DOCUMENT_NAME })
/* No resolver knows this name. */
#define LEAF_NAME "paddock.invalid"
#define LEAVES_KEPT 10000

static const PbAuthorityRecord *find(const core *c, const char *tenant)
{
    const PbDocument *document = document_find(c, tenant, PB_DOCUMENT_AUTHORITY, DOCUMENT_NAME);

    return document ? document->authority : NULL;
}

static const PbAuthorityRecord *replace(core *c, const char *tenant, char *call_id, GError **err)
{
    /* Clients find an issuer by its name, so no two may share one. */
    g_autofree char *name = new_id(c, "Paddock tenant CA ", SANDBOX_ID_BYTES);
    g_autoptr(identity) made = check_store(c, err) ? identity_new_authority(name, err) : NULL;
    PbAuthorityRecord record = PB_INIT(AuthorityRecord);

    if (!made)
        return NULL;
    g_autoptr(GBytes) sealed = seal_secret(c, LABEL(tenant), made->key);
    record.certificate = made->certificate;
    record.sealed_key.data = (uint8_t *)g_bytes_get_data(sealed, &record.sealed_key.len);
    record.created_us = c->wall_us;
    record.call_id = call_id;
    store_document(c, DOCUMENT(tenant, DOCUMENT_NAME, AUTHORITY, authority, &record));
    return find(c, tenant);
}

const PbAuthorityRecord *authority_ensure(core *c, const char *tenant, GError **err)
{
    return find(c, tenant) ?: replace(c, tenant, "", err);
}

const identity *authority_certify(core *c, const char *tenant, const PbGrant *grant, GError **err)
{
    const PbAuthorityRecord *record = authority_ensure(c, tenant, err);
    g_autofree char **domains = g_new0(char *, grant->n_targets + 1);

    if (!record)
        return NULL;
    for (size_t i = 0; i < grant->n_targets; i++)
        domains[i] = grant->targets[i]->domain;
    g_autofree char *joined = g_strjoinv(" ", domains);
    g_autofree char *key = g_strconcat(joined, record->certificate, NULL);
    identity *leaf = g_hash_table_lookup(c->leaves, key);
    if (leaf)
        return leaf;

    g_autoptr(secret_text) signing = unseal_secret(c, LABEL(tenant), &record->sealed_key, err);
    identity authority = { .certificate = record->certificate, .key = signing };
    if (!signing ||
        !(leaf = identity_issue(&authority, LEAF_NAME, (const char *const *)domains, err)))
        return NULL;
    if (g_hash_table_size(c->leaves) >= LEAVES_KEPT)
        g_hash_table_remove_all(c->leaves);
    g_hash_table_insert(c->leaves, g_steal_pointer(&key), leaf);
    return leaf;
}

static PbAuthority *describe(const PbAuthorityRecord *record)
{
    g_autofree char *fingerprint = certificate_fingerprint(record->certificate, NULL);
    PbTimestamp created = timestamp_of(record->created_us);
    PbAuthority authority = PB_INIT(Authority);

    authority.certificate = record->certificate;
    authority.fingerprint = fingerprint;
    authority.created_at = &created;
    authority.guest_path = GUEST_CA_FILE;
    authority.guest_bundle_path = GUEST_BUNDLE_FILE;
    return pb_copy(&authority);
}

bool handle_get_authority(core *c, call *from, const PbGetAuthorityRequest *request, GError **err)
{
    bool known = find(c, from->tenant->name) != NULL;
    const PbAuthorityRecord *record = authority_ensure(c, from->tenant->name, err);
    g_autoptr(PbAuthority) reply = record ? describe(record) : NULL;

    return reply && (known ? call_reply : reply_when_stored)(c, from, reply);
}

bool handle_rotate_authority(core *c, call *from, const PbRotateAuthorityRequest *request,
                             GError **err)
{
    const PbAuthorityRecord *record = find(c, from->tenant->name);

    if (!record || !*from->call_id || !g_str_equal(record->call_id, from->call_id))
        record = replace(c, from->tenant->name, from->call_id, err);
    if (!record)
        return false;
    g_autoptr(PbAuthority) reply = describe(record);
    reply->pending_sandboxes = grants_resend(c, from, NULL);
    return reply_when_stored(c, from, reply);
}
