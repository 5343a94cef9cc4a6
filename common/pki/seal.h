/* Keys that come from a cluster's authority, and the secrets that are stored under them. */
#pragma once

#include "common/pki/identity.h"

#define SEAL_NONCE_SIZE 12

struct secret_key {
    uint8_t bytes[32];
};

/*
 * The cluster's key for one purpose. Only schedulers hold the authority, and a backup is restored
 * only under the authority that it was taken under, so this key is stored nowhere.
 */
struct secret_key cluster_key(const identity *authority, const char *purpose);

/* It tells nothing of its parent, or of another purpose's key. */
struct secret_key key_derive(const struct secret_key *parent, const char *purpose);

/* What a secret is sealed for. It does not open under any other label. */
struct seal_label {
    const char *tenant, *kind, *name;
};

/* A version byte, the nonce, and AES-256-GCM's output. The nonce must be random. */
GBytes *seal(const struct secret_key *key, const struct seal_label *label, const char *secret,
             const uint8_t nonce[static SEAL_NONCE_SIZE]);

/* Text that is wiped as it is freed. */
typedef char secret_text;
void secret_text_free(secret_text *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(secret_text, secret_text_free)

/* Fails with DATA_LOSS. */
secret_text *unseal(const struct secret_key *key, const struct seal_label *label,
                    const uint8_t *sealed, size_t size, GError **err);

/* The same for any bytes. What is unsealed has a NUL after it, and is NULL if it is damaged. */
GBytes *seal_bytes(const struct secret_key *key, const struct seal_label *label, const void *secret,
                   size_t size, const uint8_t nonce[static SEAL_NONCE_SIZE]);
void *unseal_bytes(const struct secret_key *key, const struct seal_label *label,
                   const uint8_t *sealed, size_t sealed_size, size_t *plain_size);
