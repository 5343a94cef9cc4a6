#include "scheduler/core/secrets.h"

#include "scheduler/core/templates/catalog.h"

void core_take_authority(core *self, const identity *authority)
{
    self->sealing_key = cluster_key(authority, "sealing");
    self->store_key = cluster_key(authority, "store");
}

static struct secret_key store_key_of(const core *c, const struct tenant *tenant)
{
    /* A new cluster under the same authority has other keys, and so never sweeps this one's. */
    g_autofree char *purpose =
        g_strdup_printf("%s/%s/%" G_GINT64_FORMAT, c->cluster->id, tenant ? tenant->name : "",
                        tenant ? tenant->record->created_us : 0);

    return key_derive(&c->store_key, purpose);
}

PbSavedKeys *saved_keys(const core *c, const struct tenant *tenant)
{
    struct secret_key own = store_key_of(c, tenant), shared = store_key_of(c, NULL);
    PbSavedKeys keys = PB_INIT(SavedKeys);

    keys.tenant = (ProtobufCBinaryData){ sizeof own.bytes, own.bytes };
    keys.cluster = (ProtobufCBinaryData){ sizeof shared.bytes, shared.bytes };
    return pb_copy(&keys);
}

GBytes *seal_secret(const core *c, const struct seal_label *label, const char *secret)
{
    uint8_t nonce[SEAL_NONCE_SIZE];

    c->random_bytes(nonce, sizeof nonce);
    return seal(&c->sealing_key, label, secret, nonce);
}

secret_text *unseal_secret(const core *c, const struct seal_label *label,
                           const ProtobufCBinaryData *sealed, GError **err)
{
    return unseal(&c->sealing_key, label, sealed->data, sealed->len, err);
}

PbSavedKeys *template_keys(const core *c, const struct sandbox *sandbox)
{
    return template_stored(c, sandbox->digest) ? saved_keys(c, sandbox->tenant) : NULL;
}
