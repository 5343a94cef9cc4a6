#pragma once

#include "common/base/error.h"

/* SHA-256 of a whole file, in hex. Blocks. */
char *file_digest(int file, GError **err);

/* Whether it is such a digest, and so fit for a key or a file's name. */
bool is_digest(const char *text);
