/* Checks on what a tenant gives a process, shared so that every hop refuses the same things. */
#pragma once

#include "common/base/error.h"

/* Linux's limit on one argument or NAME=VALUE, with its final NUL. */
#define ARGUMENT_MAX ((size_t)128 << 10)

/* Each fails with INVALID_ARGUMENT. */
bool env_check(const char *name, const char *value, GError **err);

/* The path may be relative, or empty for the default. */
bool workdir_check(const char *path, GError **err);
