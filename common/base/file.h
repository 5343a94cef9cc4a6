/* Writing files. */
#pragma once

#include "common/base/error.h"

/*
 * A crash leaves it either old or new. A size of -1 means text. The file has exactly that mode,
 * whatever an older one had.
 */
bool file_replace(const char *path, const void *data, ssize_t size, int mode, GError **err);

/* Writes a value to one of the kernel's files. Without err it allocates nothing. */
bool file_poke(int folder, const char *path, const char *value, GError **err);

/* To a blocking descriptor. Leaves errno set if it fails. */
bool write_all(int fd, const void *data, size_t size);
