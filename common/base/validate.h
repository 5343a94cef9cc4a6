/* Checks on what a tenant asks for, shared so that every hop refuses the same things. */
#pragma once

#include "common/base/error.h"

/* Linux's limit on one argument or NAME=VALUE, with its final NUL. */
#define ARGUMENT_MAX ((size_t)128 << 10)

#define NAME_LENGTH_MAX 63

/* Of a command. */
#define USER_MAX 256
#define TAG_MAX 128
#define TIMEOUT_MAX_SECONDS (30 * 24 * 3600)

/* A name starts with a letter or digit, and goes on with those and with `marks`. */
bool is_name(const char *text, const char *marks);

/* Each fails with INVALID_ARGUMENT. */
bool env_check(const char *name, const char *value, GError **err);

/* The path may be relative, or empty for the default. */
bool workdir_check(const char *path, GError **err);

/* Of a sandbox. 0 stands for the default. */
bool size_check(double cpus, uint32_t memory_mib, uint32_t disk_mib, GError **err);

/* `what` is the field's name. */
bool label_check(const char *what, const char *key, const char *value, GError **err);
bool label_count_check(const char *what, size_t count, GError **err);
