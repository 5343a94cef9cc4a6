/* Reads the values of options. Given NULL text, each leaves its output as it is. */
#pragma once

#include "common/base/method.h"

/* "512", "512M", "2G", "1.5GiB": units are powers of 1024, and a bare number is MiB. */
bool parse_size(const char *option, const char *text, uint32_t *mib, GError **err);

/* A decimal number above zero. */
bool parse_positive(const char *option, const char *text, double *number, GError **err);

/* A decimal number, which may be zero. */
bool parse_seconds(const char *option, const char *text, double *seconds, GError **err);

/* "90", "90s", "30m", "1.5h", "7d", rounded up to whole seconds. "never" is 0. */
bool parse_duration(const char *option, const char *text, uint32_t *seconds, GError **err);

bool parse_count(const char *option, const char *text, uint64_t least, uint64_t most,
                 uint64_t *count, GError **err);

/* In UTC unless it says otherwise: "2030-01", "2030-01-31", "2030-01-31T12:00"; or "7d" ago. */
bool parse_time(const char *option, const char *text, int64_t *unix_seconds, GError **err);

/* ROLE_READ_ONLY as "read-only". */
const char *describe_word(const ProtobufCEnumDescriptor *type, int value);

/* A value of the enum, as describe_word writes it. */
bool parse_word(const char *option, const char *text, const ProtobufCEnumDescriptor *type,
                unsigned *value, GError **err);

/* Any text but "", which the API would take for "not given": an unset shell variable's work. */
bool parse_text(const char *option, char *text, char **value, GError **err);

/* From the environment; NULL if it is unset or empty. */
const char *variable(const char *name);
