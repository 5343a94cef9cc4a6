#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/json/field.h"
#include "common/json/json.h"

#define NAME_SHOWN 64

/* A failure leaves `path` at the value that caused it. */
struct decoder {
    GString *path;
    GError **err;
};

#define expected(decoder, ...) fail((decoder)->err, CODE_INVALID_ARGUMENT, "expected " __VA_ARGS__)

static bool decode_message(struct decoder *d, const json_t *json, ProtobufCMessage *message);

static void enter(struct decoder *d, const char *name)
{
    g_autofree char *shown = g_utf8_make_valid(name, (gssize)strnlen(name, NAME_SHOWN));

    g_string_append_printf(d->path, "%s%s", d->path->len ? "." : "", shown);
}

/* NULL unless it is a string that C can hold. */
static const char *text_of(const json_t *json)
{
    const char *text = json_string_value(json);

    return text && strlen(text) == json_string_length(json) ? text : NULL;
}

static void *new_message(const ProtobufCMessageDescriptor *type)
{
    void *message = g_malloc(type->sizeof_message);

    protobuf_c_message_init(type, message);
    return message;
}

static bool decode_real(struct decoder *d, const pb_field *field, const json_t *json, void *out)
{
    const char *text = text_of(json);
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : json_number_value(json);

    if (text ? end == text || *end : !json_is_number(json))
        return expected(d, "a number");
    /* Minus zero would count as set, and be shown as unset. */
    if (number == 0)
        number = 0;
    if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        *(double *)out = number;
    else if (isfinite(number) && fabs(number) > FLT_MAX)
        return expected(d, "a number that fits a float");
    else
        *(float *)out = (float)number;
    return true;
}

/* The value in decimal if it is whole, whether it came as 5, 5.0 or "5". */
static char *digits_of(const json_t *json)
{
    if (json_is_integer(json))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(json));
    if (json_is_real(json) && json_real_value(json) == trunc(json_real_value(json)))
        return g_strdup_printf("%.0f", json_real_value(json));
    return g_strdup(text_of(json) ?: "");
}

static bool decode_integer(struct decoder *d, const pb_field *field, const json_t *json, void *out)
{
    g_autofree char *digits = digits_of(json);
    bool wide = field_size(field) == sizeof(uint64_t);
    uint64_t max = (wide ? UINT64_MAX : UINT32_MAX) >> field_is_signed(field);
    int64_t min = field_is_signed(field) ? -(int64_t)max - 1 : 0;
    uint64_t number;

    if (min < 0 ? !g_ascii_string_to_signed(digits, 10, min, (int64_t)max, (int64_t *)&number, NULL)
                : !g_ascii_string_to_unsigned(digits, 10, 0, max, &number, NULL))
        return expected(d, "a whole number from %" PRId64 " to %" PRIu64, min, max);
    if (wide)
        *(uint64_t *)out = number;
    else
        *(uint32_t *)out = (uint32_t)number;
    return true;
}

static bool decode_enum(struct decoder *d, const pb_field *field, const json_t *json, int *out)
{
    const ProtobufCEnumDescriptor *type = field->descriptor;
    g_autoptr(GString) known = g_string_new(NULL);
    const char *text = text_of(json) ?: "";

    if (json_is_number(json))
        return decode_integer(d, field, json, out);
    for (unsigned i = 0; i < type->n_values; i++) {
        g_autofree char *word = pb_enum_word(type, type->values[i].value);

        if (g_str_equal(text, type->values[i].name) || g_str_equal(text, word)) {
            *out = type->values[i].value;
            return true;
        }
        g_string_append_printf(known, " %s", type->values[i].name);
    }
    return expected(d, "one of:%s", known->str);
}

/* Either alphabet, padded or not. GLib's decoder would skip whatever it does not know. */
static bool decode_bytes(struct decoder *d, const json_t *json, ProtobufCBinaryData *out)
{
    const char *text = text_of(json);
    size_t length = text ? strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/-_") : 0;
    const char *padding = &"==="[3 - (4 - length % 4) % 4];

    if (!text || length % 4 == 1 || (text[length] && !g_str_equal(text + length, padding)))
        return expected(d, "bytes as a base64 string");
    if (length == 0)
        return true;
    char *padded = g_strconcat(text, text[length] ? "" : padding, NULL);
    /* g_strdelimit would take longer than all the rest. */
    for (char *at = padded; (at = strpbrk(at, "-_")); at++)
        *at = *at == '-' ? '+' : '/';
    out->data = g_base64_decode_inplace(padded, &out->len);
    return true;
}

static bool decode_timestamp(struct decoder *d, const json_t *json, PbTimestamp *out)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^(\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d)(?:\\.(\\d{1,9}))?(Z|[+-]\\d\\d:\\d\\d)\\z", 0,
        0, NULL);
    /* The text before the match, its three groups, and the text after. */
    g_auto(GStrv) parts = g_regex_split(form, text_of(json) ?: "", 0);
    g_autofree char *whole =
        g_strv_length(parts) > 3 ? g_strconcat(parts[1], parts[3], NULL) : NULL;
    g_autoptr(GDateTime) date = whole ? g_date_time_new_from_iso8601(whole, NULL) : NULL;
    /* An offset can take it out of the years 1 to 9999. */
    g_autoptr(GDateTime) utc = date ? g_date_time_to_utc(date) : NULL;
    char nanos[] = "000000000";

    if (!utc)
        return expected(d, "a time such as \"2030-01-31T12:00:00Z\"");
    for (size_t i = 0; parts[2][i]; i++)
        nanos[i] = parts[2][i];
    out->seconds = g_date_time_to_unix(date);
    out->nanos = (int32_t)g_ascii_strtoll(nanos, NULL, 10);
    return true;
}

static bool decode_value(struct decoder *d, const pb_field *field, const json_t *json, void *out)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        return decode_real(d, field, json, out);
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)out = json_is_true(json);
        return json_is_boolean(json) || expected(d, "true or false");
    case PROTOBUF_C_TYPE_ENUM:
        return decode_enum(d, field, json, out);
    case PROTOBUF_C_TYPE_STRING:
        *(char **)out = g_strdup(text_of(json));
        return *(char **)out ||
               expected(d, "a string%s", json_is_string(json) ? " without a NUL" : "");
    case PROTOBUF_C_TYPE_BYTES:
        return decode_bytes(d, json, out);
    case PROTOBUF_C_TYPE_MESSAGE:
        *(void **)out = new_message(field->descriptor);
        return decode_message(d, json, *(void **)out);
    default:
        return decode_integer(d, field, json, out);
    }
}

static void *new_items(void *message, const pb_field *field, size_t count)
{
    FIELD_COUNT(message, field) = count;
    return *(void **)FIELD_VALUE(message, field) = g_malloc0_n(count, field_size(field));
}

static bool decode_map(struct decoder *d, const pb_field *field, const json_t *json, void *message)
{
    const pb_field *parts = ((const ProtobufCMessageDescriptor *)field->descriptor)->fields;
    size_t outer = d->path->len;
    const char *key;
    json_t *value;

    g_assert(parts[MAP_KEY].type == PROTOBUF_C_TYPE_STRING);
    if (!json_is_object(json))
        return expected(d, "an object, such as {\"name\": \"value\"}");
    void **entries = new_items(message, field, json_object_size(json));
    json_object_foreach((json_t *)json, key, value)
    {
        void *entry = *entries++ = new_message(field->descriptor);

        *(char **)FIELD_VALUE(entry, &parts[MAP_KEY]) = g_strdup(key);
        enter(d, key);
        if (!decode_value(d, &parts[MAP_VALUE], value, FIELD_VALUE(entry, &parts[MAP_VALUE])))
            return false;
        g_string_truncate(d->path, outer);
    }
    return true;
}

static bool decode_list(struct decoder *d, const pb_field *field, const json_t *json, void *message)
{
    size_t outer = d->path->len;

    if (!json_is_array(json))
        return expected(d, "an array");
    char *items = new_items(message, field, json_array_size(json));
    for (size_t i = 0; i < json_array_size(json); i++) {
        g_string_append_printf(d->path, "[%zu]", i);
        if (!decode_value(d, field, json_array_get(json, i), items + i * field_size(field)))
            return false;
        g_string_truncate(d->path, outer);
    }
    return true;
}

static bool decode_field(struct decoder *d, const pb_field *field, const json_t *json,
                         ProtobufCMessage *message)
{
    if (json_is_null(json))
        return true;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return (field_is_map(field) ? decode_map : decode_list)(d, field, json, message);
    if (field_in_oneof(field)) {
        const pb_field *rival = protobuf_c_message_descriptor_get_field(message->descriptor,
                                                                        FIELD_CASE(message, field));

        if (rival)
            return fail(d->err, CODE_INVALID_ARGUMENT, "give either this or \"%s\", not both",
                        field_json_name(message->descriptor, rival));
        FIELD_CASE(message, field) = field->id;
    }
    return decode_value(d, field, json, FIELD_VALUE(message, field));
}

static const pb_field *find_field(const ProtobufCMessageDescriptor *type, const char *key,
                                  GError **err)
{
    for (unsigned i = 0; i < type->n_fields; i++) {
        const pb_field *field = &type->fields[i];

        if (g_str_equal(key, field->name) || g_str_equal(key, field_json_name(type, field)))
            return field;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (unsigned i = 0; i < type->n_fields; i++)
        g_string_append_printf(known, " %s", field_json_name(type, &type->fields[i]));
    fail(err, CODE_INVALID_ARGUMENT, "unknown field; %s has:%s", type->name, known->str);
    return NULL;
}

static bool decode_message(struct decoder *d, const json_t *json, ProtobufCMessage *message)
{
    size_t outer = d->path->len;
    const char *key;
    json_t *value;

    if (message->descriptor == PB_TYPE(Timestamp))
        return decode_timestamp(d, json, (PbTimestamp *)message);
    if (!json_is_object(json))
        return expected(d, "an object");
    json_object_foreach((json_t *)json, key, value)
    {
        const pb_field *field = find_field(message->descriptor, key, d->err);

        enter(d, key);
        if (!field)
            return false;
        if (!g_str_equal(key, field->name) && json_object_get(json, field->name))
            return fail(d->err, CODE_INVALID_ARGUMENT, "\"%s\" is the same field; give it once",
                        field->name);
        if (!decode_field(d, field, value, message))
            return false;
        g_string_truncate(d->path, outer);
    }
    return true;
}

void *pb_from_json(const ProtobufCMessageDescriptor *type, const json_t *json, GError **err)
{
    g_autoptr(GString) path = g_string_new(NULL);
    void *message = new_message(type);

    if (decode_message(&(struct decoder){ path, err }, json, message))
        return message;
    g_prefix_error(err, "%s: ", path->len ? path->str : type->name);
    pb_free(message);
    return NULL;
}
