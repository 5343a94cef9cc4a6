/* How protobuf-c lays out a message's fields, for both directions of the mapping. */
#pragma once

#include "common/base/method.h"

typedef ProtobufCFieldDescriptor pb_field;

#define FIELD_VALUE(message, field) G_STRUCT_MEMBER_P(message, (field)->offset)
#define FIELD_COUNT(message, field) G_STRUCT_MEMBER(size_t, message, (field)->quantifier_offset)
#define FIELD_CASE(message, field) G_STRUCT_MEMBER(uint32_t, message, (field)->quantifier_offset)

/* A map's entry has these two fields. */
enum {
    MAP_KEY,
    MAP_VALUE
};

/* Of one value in memory. */
size_t field_size(const pb_field *field);

bool field_is_map(const pb_field *field);
bool field_in_oneof(const pb_field *field);
bool field_is_signed(const pb_field *field);
const char *field_json_name(const ProtobufCMessageDescriptor *type, const pb_field *field);
