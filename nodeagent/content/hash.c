#include "nodeagent/content/hash.h"

#include "common/base/hex.h"

hasher *hasher_new(void)
{
    hasher *self = EVP_MD_CTX_new();

    EVP_DigestInit(self, EVP_sha256());
    return self;
}

void hasher_add(hasher *self, const void *data, size_t size)
{
    EVP_DigestUpdate(self, data, size);
}

char *hasher_finish(hasher *self)
{
    uint8_t sum[EVP_MAX_MD_SIZE];
    unsigned size;

    EVP_DigestFinal(self, sum, &size);
    return hex_after("", sum, size);
}

char *data_digest(const void *data, size_t size)
{
    g_autoptr(hasher) self = hasher_new();

    hasher_add(self, data, size);
    return hasher_finish(self);
}
