/* Bytes as lower-case hex digits, which is how ids and digests are written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SHA256_DIGITS 64

/* Writes two digits for each byte, and a NUL. */
void hex_write(char *out, const void *bytes, size_t size);

/* The prefix, then the digits. */
char *hex_after(const char *prefix, const void *bytes, size_t size);

/* Whether it is exactly that many digits, and so fit for a key or a file's name. */
bool is_hex(const char *text, size_t digits);
bool is_sha256(const char *text);
