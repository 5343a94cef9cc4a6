#include "common/json/field.h"

static const struct json_type *find_type(const ProtobufCMessageDescriptor *type)
{
    for (const struct json_type *row = json_types; row->type; row++)
        if (row->type == type)
            return row;
    return NULL;
}

size_t field_size(const pb_field *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

bool field_is_map(const pb_field *field)
{
    const struct json_type *row =
        field->type == PROTOBUF_C_TYPE_MESSAGE ? find_type(field->descriptor) : NULL;

    return row && row->map_entry;
}

bool field_in_oneof(const pb_field *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

bool field_is_signed(const pb_field *field)
{
    /* The six signed types come first. */
    return field->type <= PROTOBUF_C_TYPE_SFIXED64 || field->type == PROTOBUF_C_TYPE_ENUM;
}

const char *field_json_name(const ProtobufCMessageDescriptor *type, const pb_field *field)
{
    const struct json_type *row = find_type(type);

    return row ? row->names[field - type->fields] : field->name;
}
