/* Files that a crash leaves either old or new. */
#pragma once

#include "common/base/error.h"

/* A size of -1 means text. The file has exactly that mode, whatever an older one had. */
bool file_replace(const char *path, const void *data, ssize_t size, int mode, GError **err);
