/* Protobuf messages as JSON: https://protobuf.dev/programming-guides/json/ */
#pragma once

#include <jansson.h>

#include "common/base/message.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Give it to json_dumps, or 0.1 is written as 0.10000000000000001. */
#define JSON_SHORT_REALS JSON_REAL_PRECISION(15)

enum json_style {
    /* Canonical proto3 JSON. */
    JSON_WIRE,
    /*
     * For scripts: snake_case names, 64-bit numbers as numbers, enums as pb_enum_word, and default
     * values included. An unset sub-message or oneof member is still left out.
     */
    JSON_PLAIN,
};

json_t *pb_to_json(const void *message, enum json_style style);

/*
 * Reads either style; free the result with pb_free. An unknown field, a wrong type, a NUL in a
 * string or two members of one oneof is INVALID_ARGUMENT, naming the field's path.
 */
void *pb_from_json(const ProtobufCMessageDescriptor *type, const json_t *json, GError **err);

/* Parses a stranger's text, within the limits of common/base/screen.h. A BOM is skipped. */
json_t *json_from_text(GBytes *text, GError **err);
