#include "common/base/random.h"

#include <glib.h>
#include <stdint.h>
#include <unistd.h>

#include "common/base/hex.h"

void random_bytes(void *out, size_t size)
{
    if (getentropy(out, size) < 0)
        g_error("the kernel gave no random bytes");
}

char *random_id(const char *prefix, size_t size)
{
    uint8_t bytes[64];

    g_assert(size <= sizeof bytes);
    random_bytes(bytes, size);
    return hex_after(prefix, bytes, size);
}
