#include "scheduler/core/secrets.h"

#include "scheduler/core/state.h"

void core_take_authority(core *self, const identity *authority)
{
    self->sealing_key = cluster_key(authority, "sealing");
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
