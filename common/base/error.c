#include "common/base/error.h"

#include <errno.h>

static const char *const names[] = {
    [CODE_OK] = "ok",
    [CODE_CANCELED] = "canceled",
    [CODE_UNKNOWN] = "unknown",
    [CODE_INVALID_ARGUMENT] = "invalid_argument",
    [CODE_DEADLINE_EXCEEDED] = "deadline_exceeded",
    [CODE_NOT_FOUND] = "not_found",
    [CODE_ALREADY_EXISTS] = "already_exists",
    [CODE_PERMISSION_DENIED] = "permission_denied",
    [CODE_RESOURCE_EXHAUSTED] = "resource_exhausted",
    [CODE_FAILED_PRECONDITION] = "failed_precondition",
    [CODE_ABORTED] = "aborted",
    [CODE_OUT_OF_RANGE] = "out_of_range",
    [CODE_UNIMPLEMENTED] = "unimplemented",
    [CODE_INTERNAL] = "internal",
    [CODE_UNAVAILABLE] = "unavailable",
    [CODE_DATA_LOSS] = "data_loss",
    [CODE_UNAUTHENTICATED] = "unauthenticated",
};

const char *code_name(enum code code)
{
    return names[code < G_N_ELEMENTS(names) ? code : CODE_UNKNOWN];
}

enum code error_code(const GError *error)
{
    if (!error)
        return CODE_OK;
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC))
        return CODE_RESOURCE_EXHAUSTED;
    return error->domain == PADDOCK_ERROR ? (enum code)error->code : CODE_INTERNAL;
}

GError *error_from_wire(uint32_t code, const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message, -1);
    bool known = code > CODE_OK && code < G_N_ELEMENTS(names);

    return g_error_new_literal(PADDOCK_ERROR, known ? (int)code : CODE_UNKNOWN, text);
}

void error_set(GError **err, enum code code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(err, g_error_new_valist(PADDOCK_ERROR, (int)code, format, args));
    va_end(args);
}

void error_set_errno(GError **err, const char *format, ...)
{
    int cause = errno;
    bool exhausted = cause == ENOSPC || cause == EDQUOT || cause == ENOMEM || cause == EMFILE;
    va_list args;

    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    error_set(err, exhausted ? CODE_RESOURCE_EXHAUSTED : CODE_INTERNAL, "%s: %s", what,
              g_strerror(cause));
}

bool error_is_throttling(const GError *error)
{
    return error_code(error) == CODE_RESOURCE_EXHAUSTED &&
           g_str_has_prefix(error->message, THROTTLED);
}
