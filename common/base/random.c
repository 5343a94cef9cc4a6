#include "common/base/random.h"

#include <glib.h>
#include <stdint.h>
#include <unistd.h>

void random_bytes(void *out, size_t size)
{
    if (getentropy(out, size) < 0)
        g_error("the kernel gave no random bytes");
}

char *random_id(const char *prefix, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t bytes[64];
    GString *id = g_string_new(prefix);

    g_assert(size <= sizeof bytes);
    random_bytes(bytes, size);
    for (size_t i = 0; i < size; i++) {
        g_string_append_c(id, digits[bytes[i] >> 4]);
        g_string_append_c(id, digits[bytes[i] & 0xf]);
    }
    return g_string_free(id, FALSE);
}
