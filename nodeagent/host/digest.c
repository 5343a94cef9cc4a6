#include "nodeagent/host/digest.h"

#include <unistd.h>

#include "nodeagent/content/hash.h"

#define DIGEST_SIZE 32
#define READ_STEP ((size_t)1 << 20)

bool is_digest(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");

    return digits == (size_t)2 * DIGEST_SIZE && !text[digits];
}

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
