/* SHA-256, in hex. OpenSSL's is several times as fast as GLib's. */
#pragma once

#include <openssl/evp.h>

#include "common/base/error.h"

typedef EVP_MD_CTX hasher;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hasher, EVP_MD_CTX_free)

hasher *hasher_new(void);
void hasher_add(hasher *self, const void *data, size_t size);
char *hasher_finish(hasher *self);

char *data_digest(const void *data, size_t size);
