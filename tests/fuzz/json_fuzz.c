/*
 * The JSON mapping. The first piece names a public message, and the last is one. What is taken as
 * JSON must come back the same through either style; what is taken as binary must be readable.
 */
#include "common/base/method.h"
#include "common/base/screen.h"
#include "common/json/json.h"
#include "tests/fuzz/fuzz.h"

/* Any other name picks one by chance. */
static const ProtobufCMessageDescriptor *type_named(GBytes *name)
{
    static GHashTable *types;
    g_autofree char *text = text_of(name);

    if (!types) {
        types = g_hash_table_new(g_str_hash, g_str_equal);
        for (const struct json_type *row = json_types; row->type; row++)
            g_hash_table_insert(types, (char *)row->type->name, (void *)row->type);
    }
    const ProtobufCMessageDescriptor *type =
        g_hash_table_lookup(types, text)
            ?: json_types[g_str_hash(text) % g_hash_table_size(types)].type;

    /* It is a string, so no document is one. */
    return type == PB_TYPE(Timestamp) ? PB_TYPE(Sandbox) : type;
}

static void *read_text(const ProtobufCMessageDescriptor *type, GBytes *text, GError **err)
{
    g_autoptr(json_t) json = json_from_text(text, err);

    return json ? pb_from_json(type, json, err) : NULL;
}

static GBytes *write_text(const void *message, enum json_style style)
{
    g_autoptr(json_t) json = pb_to_json(message, style);
    char *text = json_dumps(json, JSON_COMPACT);

    g_assert(text);
    return g_bytes_new_take(text, strlen(text));
}

static void *write_and_read(const ProtobufCMessage *message, enum json_style style)
{
    g_autoptr(GBytes) text = write_text(message, style);
    g_autoptr(GError) error = NULL;
    void *again = read_text(message->descriptor, text, &error);

    g_assert_no_error(error);
    return again;
}

static void from_json(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    const ProtobufCMessageDescriptor *type = type_named(pieces->pdata[0]);
    g_autoptr(GError) error = NULL;
    void *message = read_text(type, pieces->pdata[pieces->len - 1], &error);

    if (!message) {
        g_assert(g_utf8_validate(error->message, -1, NULL));
        return;
    }
    g_autoptr(GBytes) packed = pb_pack(message);
    g_autoptr(GBytes) text = write_text(message, JSON_WIRE);

    g_assert(pb_screen(type, packed, NULL));
    for (enum json_style style = JSON_WIRE; style <= JSON_PLAIN; style++) {
        void *again = write_and_read(message, style);
        g_autoptr(GBytes) repacked = pb_pack(again);
        g_autoptr(GBytes) retold = write_text(again, JSON_WIRE);

        /* Not the bytes themselves, since there is more than one NaN. */
        g_assert(g_bytes_get_size(repacked) == g_bytes_get_size(packed));
        g_assert(g_bytes_equal(retold, text));
        pb_free(again);
    }
    pb_free(message);
}

static void from_binary(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    const ProtobufCMessageDescriptor *type = type_named(pieces->pdata[0]);
    GBytes *packed = pieces->pdata[pieces->len - 1];
    void *message = pb_screen(type, packed, NULL) ? pb_unpack(type, packed, NULL) : NULL;

    for (enum json_style style = JSON_WIRE; message && style <= JSON_PLAIN; style++)
        pb_free(write_and_read(message, style));
    pb_free(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = { { 'j', from_json }, { 'b', from_binary }, { 0 } };

    return decode_by_letter(decoders, data, size);
}
