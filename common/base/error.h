/*
 * A fallible function returns false or NULL and sets a GError whose code is the Connect code.
 * The message names the cause and, where there is one, the remedy. It crosses hops unchanged.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define PADDOCK_ERROR g_quark_from_static_string("paddock")

/* Numbered as in gRPC. */
enum code {
    CODE_OK,
    CODE_CANCELED,
    CODE_UNKNOWN,
    CODE_INVALID_ARGUMENT,
    CODE_DEADLINE_EXCEEDED,
    CODE_NOT_FOUND,
    CODE_ALREADY_EXISTS,
    CODE_PERMISSION_DENIED,
    CODE_RESOURCE_EXHAUSTED,
    CODE_FAILED_PRECONDITION,
    CODE_ABORTED,
    CODE_OUT_OF_RANGE,
    CODE_UNIMPLEMENTED,
    CODE_INTERNAL,
    CODE_UNAVAILABLE,
    CODE_DATA_LOSS,
    CODE_UNAUTHENTICATED,
};

/* Connect's name for a code, such as "not_found". */
const char *code_name(enum code code);

/* CODE_OK for NULL; CODE_INTERNAL for another library's error. */
enum code error_code(const GError *error);

/* Starts a RESOURCE_EXHAUSTED that is about the pace of calls: nothing was done, so call again. */
#define THROTTLED "rate limit: "

bool error_is_throttling(const GError *error);

/* An error as another program reported it: an odd code is UNKNOWN, and the text is made UTF-8. */
GError *error_from_wire(uint32_t code, const char *message);

void error_set(GError **err, enum code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_set_errno(GError **err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Opaque to the compiler's unused-value warning, plain to the analyser. */
static inline bool failed(void)
{
    return false;
}

/* Each of these is false. fail_errno appends strerror(errno); fail_within adds context. */
#define fail(err, code, ...) (error_set(err, code, __VA_ARGS__), failed())
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), failed())
#define fail_within(err, ...) (g_prefix_error(err, __VA_ARGS__), failed())
#define fail_with(err, cause) (g_propagate_error(err, g_error_copy(cause)), failed())
