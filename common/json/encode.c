#include <inttypes.h>
#include <math.h>

#include "common/json/field.h"
#include "common/json/json.h"

/* Up to here a double holds every whole number. */
#define EXACT_MAX 0x1p53

static json_t *take_string(char *text)
{
    json_t *json = json_string_nocheck(text);

    g_free(text);
    return json;
}

static json_t *encode_real(double value)
{
    if (isnan(value))
        return json_string("NaN");
    if (isinf(value))
        return json_string(value > 0 ? "Infinity" : "-Infinity");
    if (fabs(value) <= EXACT_MAX && value == trunc(value))
        return json_integer((json_int_t)value);
    return json_real(value);
}

static json_t *encode_integer(const pb_field *field, const void *value, enum json_style style)
{
    if (field_size(field) == sizeof(uint32_t))
        return field_is_signed(field) ? json_integer(*(const int32_t *)value)
                                      : json_integer(*(const uint32_t *)value);
    int64_t number = *(const int64_t *)value;
    if (number < 0 && !field_is_signed(field))
        return take_string(g_strdup_printf("%" PRIu64, (uint64_t)number));
    return style == JSON_PLAIN ? json_integer(number)
                               : take_string(g_strdup_printf("%" PRId64, number));
}

static json_t *encode_enum(const ProtobufCEnumDescriptor *type, int value, enum json_style style)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, value);

    if (!known)
        return json_integer(value);
    return style == JSON_PLAIN ? take_string(pb_enum_word(type, value)) : json_string(known->name);
}

static json_t *encode_timestamp(const PbTimestamp *time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time->seconds);
    int fraction = time->nanos;
    int digits = 9;

    if (!date || fraction < 0 || fraction > 999999999)
        return json_null();
    g_autofree char *rest = g_date_time_format(date, "%m-%dT%H:%M:%S");
    /* GLib does not pad the year. */
    int year = g_date_time_get_year(date);
    if (fraction == 0)
        return json_sprintf("%04d-%sZ", year, rest);
    for (; fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    return json_sprintf("%04d-%s.%0*dZ", year, rest, digits, fraction);
}

static json_t *encode_value(const pb_field *field, const void *value, enum json_style style)
{
    const ProtobufCBinaryData *bytes = value;

    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT:
        return encode_real(*(const float *)value);
    case PROTOBUF_C_TYPE_DOUBLE:
        return encode_real(*(const double *)value);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)value);
    case PROTOBUF_C_TYPE_ENUM:
        return encode_enum(field->descriptor, *(const int *)value, style);
    case PROTOBUF_C_TYPE_STRING:
        return take_string(g_utf8_make_valid(*(char *const *)value ?: "", -1));
    case PROTOBUF_C_TYPE_BYTES:
        return take_string(g_base64_encode(bytes->data, bytes->len));
    case PROTOBUF_C_TYPE_MESSAGE:
        return *(void *const *)value ? pb_to_json(*(void *const *)value, style) : json_object();
    default:
        return encode_integer(field, value, style);
    }
}

static json_t *encode_map(const void *message, const pb_field *field, enum json_style style)
{
    const pb_field *parts = ((const ProtobufCMessageDescriptor *)field->descriptor)->fields;
    void **entries = *(void ***)FIELD_VALUE(message, field);
    json_t *map = json_object();

    g_assert(parts[MAP_KEY].type == PROTOBUF_C_TYPE_STRING);
    for (size_t i = 0; i < FIELD_COUNT(message, field); i++) {
        g_autoptr(json_t) key =
            encode_value(&parts[MAP_KEY], FIELD_VALUE(entries[i], &parts[MAP_KEY]), style);
        const void *value = FIELD_VALUE(entries[i], &parts[MAP_VALUE]);

        json_object_set_new(map, json_string_value(key),
                            encode_value(&parts[MAP_VALUE], value, style));
    }
    return map;
}

static json_t *encode_field(const void *message, const pb_field *field, enum json_style style)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return encode_value(field, FIELD_VALUE(message, field), style);
    if (field_is_map(field))
        return encode_map(message, field, style);
    const char *items = *(char **)FIELD_VALUE(message, field);
    json_t *list = json_array();
    for (size_t i = 0; i < FIELD_COUNT(message, field); i++)
        json_array_append_new(list, encode_value(field, items + i * field_size(field), style));
    return list;
}

static bool is_shown(const void *message, const pb_field *field, enum json_style style)
{
    const void *value = FIELD_VALUE(message, field);

    if (field_in_oneof(field))
        return FIELD_CASE(message, field) == field->id;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return style == JSON_PLAIN || FIELD_COUNT(message, field) > 0;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return *(void *const *)value != NULL;
    if (style == JSON_PLAIN)
        return true;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return *(char *const *)value && **(char *const *)value;
    /* For bytes, this is the length. */
    return field_size(field) == sizeof(uint32_t) ? *(const uint32_t *)value != 0
                                                 : *(const uint64_t *)value != 0;
}

json_t *pb_to_json(const void *message, enum json_style style)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;

    if (type == PB_TYPE(Timestamp))
        return encode_timestamp(message);
    json_t *object = json_object();
    for (unsigned i = 0; i < type->n_fields; i++) {
        const pb_field *field = &type->fields[i];

        if (is_shown(message, field, style))
            json_object_set_new(object,
                                style == JSON_PLAIN ? field->name : field_json_name(type, field),
                                encode_field(message, field, style));
    }
    return object;
}
