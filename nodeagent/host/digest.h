#pragma once

#include "common/base/error.h"

/* SHA-256 of a whole file, in hex. Blocks. */
char *file_digest(int file, GError **err);
