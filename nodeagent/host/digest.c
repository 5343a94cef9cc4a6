#include "nodeagent/host/digest.h"

#include <unistd.h>

#include "nodeagent/content/hash.h"

#define READ_STEP ((size_t)1 << 20)

char *file_digest(int file, GError **err)
{
    g_autoptr(hasher) hash = hasher_new();
    g_autofree char *buffer = g_malloc(READ_STEP);
    ssize_t count;

    for (off_t at = 0; (count = pread(file, buffer, READ_STEP, at)) > 0; at += count)
        hasher_add(hash, buffer, count);
    if (count < 0) {
        fail_errno(err, "read a file to hash it");
        return NULL;
    }
    return hasher_finish(hash);
}
