#include <string.h>

#include "common/base/screen.h"
#include "common/base/text.h"
#include "common/json/json.h"

/* Where the string that opens at `at` closes, or `size` if it never does. */
static size_t string_end(const char *text, size_t size, size_t at)
{
    for (const char *quote; (quote = memchr(text + at + 1, '"', size - at - 1));) {
        bool escaped = false;

        at = quote - text;
        while (*--quote == '\\')
            escaped = !escaped;
        if (!escaped)
            return at;
    }
    return size;
}

/* jansson has no such limits, and spends hundreds of bytes on each "{}," and a frame on each "[".
 */
static bool is_modest(const char *text, size_t size)
{
    size_t values = 0;
    long depth = 0;

    for (size_t i = 0; i < size && values <= MESSAGE_VALUES_MAX; i++) {
        if (text[i] == '"')
            i = string_end(text, size, i);
        else if (text[i] == ',')
            values++;
        else if (text[i] == '}' || text[i] == ']')
            depth--;
        else if (text[i] == '{' || text[i] == '[')
            values += ++depth > MESSAGE_DEPTH_MAX ? MESSAGE_VALUES_MAX : 1;
    }
    return values <= MESSAGE_VALUES_MAX;
}

json_t *json_from_text(GBytes *text, GError **err)
{
    size_t size = g_bytes_get_size(text);
    const char *data = size ? g_bytes_get_data(text, NULL) : "";
    size_t skip = size >= strlen(BOM) && memcmp(data, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
    json_error_t problem;

    if (!is_modest(data, size)) {
        fail(err, CODE_RESOURCE_EXHAUSTED, "the JSON has over %d values or %d levels; send fewer",
             MESSAGE_VALUES_MAX, MESSAGE_DEPTH_MAX);
        return NULL;
    }
    /* A NUL is let through here so that pb_from_json can say which field holds it. */
    json_t *json =
        json_loadb(data + skip, size - skip, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &problem);
    if (!json) {
        g_autofree char *reason = g_utf8_make_valid(problem.text, -1);

        fail(err, CODE_INVALID_ARGUMENT, "not valid JSON at line %d, column %d: %s", problem.line,
             problem.column, reason);
    }
    return json;
}
