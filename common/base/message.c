#include "common/base/message.h"

#include <string.h>

GBytes *pb_pack(const void *message)
{
    uint8_t *data = g_malloc(protobuf_c_message_get_packed_size(message) + 1);

    return g_bytes_new_take(data, protobuf_c_message_pack(message, data));
}

void *pb_unpack(const ProtobufCMessageDescriptor *type, GBytes *bytes, GError **err)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    void *message = protobuf_c_message_unpack(type, NULL, size, data);

    if (!message)
        fail(err, CODE_INVALID_ARGUMENT, "the message is not a valid %s", type->name);
    return message;
}

void *pb_copy(const void *message)
{
    g_autoptr(GBytes) bytes = pb_pack(message);

    return pb_unpack(((const ProtobufCMessage *)message)->descriptor, bytes, NULL);
}

bool pb_equal(const void *first, const void *second)
{
    if (!first || !second)
        return first == second;
    g_autoptr(GBytes) a = pb_pack(first);
    g_autoptr(GBytes) b = pb_pack(second);

    return g_bytes_equal(a, b);
}

void pb_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

bool words_contain(char *const *words, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(words[i], word))
            return true;
    return false;
}

char *pb_enum_word(const ProtobufCEnumDescriptor *type, int value)
{
    const ProtobufCEnumValue *found = protobuf_c_enum_descriptor_get_value(type, value);
    /* Every enum's zero is PREFIX_UNSPECIFIED. */
    size_t prefix = strlen(type->values[0].name) - strlen("UNSPECIFIED");

    return found ? g_ascii_strdown(found->name + prefix, -1) : g_strdup("unknown");
}
