#include "nodeagent/content/hash.h"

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
    GString *hex = g_string_new(NULL);
    uint8_t sum[EVP_MAX_MD_SIZE];
    unsigned size;

    EVP_DigestFinal(self, sum, &size);
    for (unsigned i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", sum[i]);
    return g_string_free(hex, FALSE);
}

char *data_digest(const void *data, size_t size)
{
    g_autoptr(hasher) self = hasher_new();

    hasher_add(self, data, size);
    return hasher_finish(self);
}
