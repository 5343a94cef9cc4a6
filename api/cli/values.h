/* Reads the values of options. Given NULL text, each leaves its output as it is. */
#pragma once

#include "common/base/error.h"

/* "512", "512M", "2G", "1.5GiB": units are powers of 1024, and a bare number is MiB. */
bool parse_size(const char *option, const char *text, uint32_t *mib, GError **err);

/* A decimal number above zero. */
bool parse_positive(const char *option, const char *text, double *number, GError **err);

/* A decimal number, which may be zero. */
bool parse_seconds(const char *option, const char *text, double *seconds, GError **err);

/* "90", "90s", "30m", "1.5h", "7d", rounded up to whole seconds. It may be zero. */
bool parse_duration(const char *option, const char *text, uint32_t *seconds, GError **err);

bool parse_count(const char *option, const char *text, uint64_t least, uint64_t most,
                 uint64_t *count, GError **err);
