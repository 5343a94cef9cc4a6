#include "common/base/screen.h"

struct span {
    const uint8_t *at;
    size_t size;
};

struct level {
    const ProtobufCMessageDescriptor *type;
    struct span rest;
    uint64_t seen; /* a bit for each singular sub-message */
};

static bool take_varint(struct span *from, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && from->size > 0; shift += 7) {
        uint8_t byte = *from->at++;

        from->size--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_bytes(struct span *from, uint64_t size, struct span *taken)
{
    if (size > from->size)
        return false;
    *taken = (struct span){ from->at, size };
    *from = (struct span){ from->at + size, from->size - size };
    return true;
}

static bool take_field(struct span *from, unsigned *number, struct span *content)
{
    uint64_t tag;
    uint64_t value;

    if (!take_varint(from, &tag) || tag > UINT32_MAX)
        return false;
    *number = tag >> 3;
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return take_varint(from, &value);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return take_bytes(from, sizeof(uint64_t), content);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return take_bytes(from, sizeof(uint32_t), content);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take_varint(from, &value) && take_bytes(from, value, content);
    default:
        return false;
    }
}

static bool check_field(struct level *level, const ProtobufCFieldDescriptor *field,
                        struct span content, GError **err)
{
    if (field->type == PROTOBUF_C_TYPE_STRING &&
        !g_utf8_validate_len((const char *)content.at, content.size, NULL))
        return fail(err, CODE_INVALID_ARGUMENT, "%s.%s must be UTF-8 text without a NUL",
                    level->type->name, field->name);
    if (field->type != PROTOBUF_C_TYPE_MESSAGE || field->label == PROTOBUF_C_LABEL_REPEATED)
        return true;
    g_assert(field - level->type->fields < 64);
    uint64_t bit = UINT64_C(1) << (field - level->type->fields);
    if (level->seen & bit)
        return fail(err, CODE_INVALID_ARGUMENT, "%s.%s comes twice; send it once",
                    level->type->name, field->name);
    level->seen |= bit;
    return true;
}

bool pb_screen(const ProtobufCMessageDescriptor *type, GBytes *bytes, GError **err)
{
    struct level levels[MESSAGE_DEPTH_MAX];
    size_t depth = 1;
    size_t values = 0;

    levels[0] = (struct level){ type, { g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) } };
    while (depth > 0) {
        struct level *level = &levels[depth - 1];
        struct span content = { level->rest.at };
        unsigned number;

        if (level->rest.size == 0) {
            depth--;
            continue;
        }
        if (!take_field(&level->rest, &number, &content))
            return fail(err, CODE_INVALID_ARGUMENT, "the message is not a valid %s", type->name);
        if (++values > MESSAGE_VALUES_MAX || depth == MESSAGE_DEPTH_MAX)
            return fail(err, CODE_RESOURCE_EXHAUSTED,
                        "the message has over %d values or %d levels; send fewer",
                        MESSAGE_VALUES_MAX, MESSAGE_DEPTH_MAX);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(level->type, number);
        if (field && !check_field(level, field, content, err))
            return false;
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            levels[depth++] = (struct level){ field->descriptor, content };
    }
    return true;
}
