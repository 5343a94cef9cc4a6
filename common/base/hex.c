#include "common/base/hex.h"

#include <glib.h>
#include <stdint.h>

static const char alphabet[] = "0123456789abcdef";

void hex_write(char *out, const void *bytes, size_t size)
{
    for (const uint8_t *byte = bytes; size > 0; size--, byte++) {
        *out++ = alphabet[*byte >> 4];
        *out++ = alphabet[*byte & 0xf];
    }
    *out = '\0';
}

char *hex_after(const char *prefix, const void *bytes, size_t size)
{
    char *text = g_malloc(strlen(prefix) + 2 * size + 1);

    hex_write(stpcpy(text, prefix), bytes, size);
    return text;
}

bool is_hex(const char *text, size_t digits)
{
    return strspn(text, alphabet) == digits && !text[digits];
}

bool is_sha256(const char *text)
{
    return is_hex(text, SHA256_DIGITS);
}
