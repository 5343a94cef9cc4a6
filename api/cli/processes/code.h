/* Code for --language, from a local file or pipe. */
#pragma once

#include "common/base/error.h"

char *code_read(const char *path, GError **err);
