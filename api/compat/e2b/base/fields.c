#include "api/compat/e2b/base/fields.h"

#include <string.h>

#include "common/http/body.h"

static json_t *given(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);

    return json_is_null(value) ? NULL : value;
}

static bool refuse(const char *name, const char *wanted, GError **err)
{
    return fail(err, CODE_INVALID_ARGUMENT, "%s: give %s", name, wanted);
}

static bool is_text(const json_t *value)
{
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

bool field_flag(const json_t *object, const char *name, int *out, GError **err)
{
    const json_t *value = given(object, name);

    if (json_is_boolean(value))
        *out = json_is_true(value);
    return !value || json_is_boolean(value) || refuse(name, "true or false", err);
}

bool field_count(const json_t *object, const char *name, uint32_t *out, GError **err)
{
    const json_t *value = given(object, name);
    double number = json_number_value(value);

    if (!value)
        return true;
    if (!json_is_number(value) || number < 0 || number > INT32_MAX || number != (uint32_t)number)
        return refuse(name, "a whole number from 0 to 2147483647", err);
    *out = (uint32_t)number;
    return true;
}

bool field_text(const json_t *object, const char *name, const char **out, GError **err)
{
    const json_t *value = given(object, name);

    if (is_text(value))
        *out = json_string_value(value);
    return !value || is_text(value) || refuse(name, "text without a NUL", err);
}

bool field_object(const json_t *object, const char *name, json_t **out, GError **err)
{
    json_t *value = given(object, name);

    if (json_is_object(value))
        *out = value;
    return !value || json_is_object(value) || refuse(name, "an object", err);
}

bool field_array(const json_t *object, const char *name, json_t **out, GError **err)
{
    json_t *value = given(object, name);

    if (json_is_array(value))
        *out = value;
    return !value || json_is_array(value) || refuse(name, "an array", err);
}

bool field_map(const json_t *object, const char *name, json_t **out, GError **err)
{
    const char *key;
    const json_t *value;

    if (!field_object(object, name, out, err))
        return false;
    json_object_foreach(*out, key, value)
    {
        if (!is_text(value))
            return fail(err, CODE_INVALID_ARGUMENT, "%s: give text without a NUL for \"%.80s\"",
                        name, key);
    }
    return true;
}

bool field_words(const json_t *object, const char *name, GPtrArray *out, GError **err)
{
    json_t *array = NULL;

    if (!field_array(object, name, &array, err))
        return false;
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (!is_text(json_array_get(array, i)))
            return refuse(name, "an array of texts", err);
        g_ptr_array_add(out, (char *)json_string_value(json_array_get(array, i)));
    }
    return true;
}

bool field_refuse(const json_t *object, const char *name, const char *instead, GError **err)
{
    const json_t *value = given(object, name);
    bool empty = (json_is_object(value) && !json_object_size(value)) ||
                 (json_is_array(value) && !json_array_size(value));

    return !value || empty ||
           fail(err, CODE_INVALID_ARGUMENT, "%s: Paddock does not support this; %s", name, instead);
}

json_t *fields_parse(GBytes *body, GError **err)
{
    g_autoptr(json_t) json = g_bytes_get_size(body) ? json_from_text(body, err) : json_object();

    if (!json || json_is_object(json))
        return g_steal_pointer(&json);
    fail(err, CODE_INVALID_ARGUMENT, "the request must be a JSON object");
    return NULL;
}

json_t *fields_read(http_exchange *exchange, size_t most, int64_t ms, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(ms);
    g_autoptr(GBytes) text = http_read_all(exchange, most, err);

    return text ? fields_parse(text, err) : NULL;
}
