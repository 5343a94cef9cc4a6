/* Randomness from the kernel, fit for secrets. */
#pragma once

#include <stddef.h>

void random_bytes(void *out, size_t size);

/* The prefix, then that many random bytes in hex. */
char *random_id(const char *prefix, size_t size);
