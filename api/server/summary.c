#include "api/server/summary.h"

#include "common/json/field.h"
#include "common/pki/token.h"

#define HIDDEN "(hidden)"
#define DEPTH_MAX 3
/* The log keeps less than this. */
#define DETAIL_MAX 16384

/* The first of these that is set is the target. */
static char *const subjects[] = { "cmd",      "argv", "code", "path",    "name",     "image",
                                  "registry", "id",   "node", "process", "snapshot", "tenant" };

/* A field that is added to the API stays out of the log until it is named here. */
static char *const harmless[] = {
    "allow",    "bundle",        "clear",    "dedicated_to", "deny",     "destination", "disallow",
    "dns",      "domains",       "ensure",   "grants",       "header",   "labels",      "language",
    "machines", "node_labels",   "packages", "profile",      "programs", "provider",    "reachable",
    "read",     "remove_labels", "rules",    "template",     "user",     "variables",   "workdir",
};

/* These name a place, and someone may mistakenly put USER:PASSWORD@ before it. */
static char *const places[] = { "allow", "deny", "domains", "image", "registry", "template" };

static bool is_default(const pb_field *field, const void *value)
{
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return !*(char *const *)value || !**(char *const *)value;
    return memcmp(value, &(uint64_t){ 0 }, MIN(field_size(field), sizeof(uint64_t))) == 0;
}

/* How many values the field has, which are at *first and on. */
static size_t values_of(const void *message, const pb_field *field, const void **first)
{
    *first = FIELD_VALUE(message, field);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *first = *(void *const *)*first;
        return FIELD_COUNT(message, field);
    }
    if (field_in_oneof(field))
        return FIELD_CASE(message, field) == field->id;
    return !is_default(field, *first);
}

static const pb_field *field_set(const void *message, const char *name, ProtobufCType type,
                                 const void **first)
{
    const pb_field *field = protobuf_c_message_descriptor_get_field_by_name(
        ((const ProtobufCMessage *)message)->descriptor, name);

    return field && field->type == type && values_of(message, field, first) ? field : NULL;
}

const char *text_field(const void *message, const char *name)
{
    const void *value;

    return field_set(message, name, PROTOBUF_C_TYPE_STRING, &value) ? *(char *const *)value : NULL;
}

const void *unwrapped(const void *request)
{
    const void *value;

    return field_set(request, "start", PROTOBUF_C_TYPE_MESSAGE, &value) ? *(void *const *)value
                                                                        : request;
}

/* Habit leads to "Authorization: Bearer SECRET", "VARIABLE=SECRET", and a key in place of its id.
 */
static bool is_more_than_a_name(const char *field, const char *text)
{
    if (g_str_equal(field, "id"))
        return g_str_has_prefix(text, API_KEY_PREFIX) || g_str_has_prefix(text, NODE_TOKEN_PREFIX);
    return (g_str_equal(field, "header") || g_str_equal(field, "variables")) &&
           strpbrk(text, ":= \t");
}

static const char *text_of(const pb_field *field, const char *text)
{
    const char *at = strchr(text, '@');
    bool is_digest = at && g_str_has_prefix(at, "@sha256:") && !strchr(at + 1, '@');

    if (is_more_than_a_name(field->name, text))
        return HIDDEN;
    return at && !is_digest && words_contain(places, G_N_ELEMENTS(places), field->name) ? HIDDEN
                                                                                        : text;
}

/* Quoted if need be, so that no text can pass for a further word. */
static void add_word(GString *out, const char *text)
{
    const char *odd = text;

    while (g_ascii_isalnum(*odd) || (*odd && strchr("-_./:@%+*", *odd)))
        odd++;
    g_autofree char *quoted = *odd || !*text ? g_shell_quote(text) : NULL;
    g_string_append(out, quoted ?: text);
}

static void add_number(GString *out, const pb_field *field, const void *value)
{
    g_autofree char *word = field->type == PROTOBUF_C_TYPE_ENUM
                                ? pb_enum_word(field->descriptor, *(const int *)value)
                                : NULL;

    if (word)
        g_string_append(out, word);
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        g_string_append(out, *(const protobuf_c_boolean *)value ? "true" : "false");
    else if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        g_string_append_printf(out, "%g", *(const double *)value);
    else if (field_size(field) == sizeof(int64_t))
        g_string_append_printf(out, "%" G_GINT64_FORMAT, *(const int64_t *)value);
    else if (field->type == PROTOBUF_C_TYPE_INT32)
        g_string_append_printf(out, "%d", *(const int32_t *)value);
    else
        g_string_append_printf(out, "%u", *(const uint32_t *)value);
}

static bool is_harmless(const char *name)
{
    return words_contain(harmless, G_N_ELEMENTS(harmless), name) ||
           words_contain(subjects, G_N_ELEMENTS(subjects), name);
}

/* By its shape, since a backup's records are to be hidden as a map's values are. */
static bool is_map(const pb_field *field)
{
    const ProtobufCMessageDescriptor *entry = field->descriptor;

    return field->type == PROTOBUF_C_TYPE_MESSAGE && entry->n_fields == 2 &&
           g_str_equal(entry->fields[0].name, "key") && g_str_equal(entry->fields[1].name, "value");
}

static bool is_text_map(const pb_field *map)
{
    return ((const ProtobufCMessageDescriptor *)map->descriptor)->fields[1].type ==
           PROTOBUF_C_TYPE_STRING;
}

static void add_value(GString *out, const pb_field *field, const void *value)
{
    if (is_map(field)) {
        add_word(out, text_field(*(void *const *)value, "key") ?: "");
        if (is_harmless(field->name)) {
            g_string_append_c(out, ':');
            add_word(out, text_field(*(void *const *)value, "value") ?: "");
        }
    } else if (field->type == PROTOBUF_C_TYPE_STRING) {
        add_word(out, text_of(field, *(char *const *)value));
    } else {
        add_number(out, field, value);
    }
}

static void add_fields(GString *out, const void *message, const char *prefix, int depth,
                       const pb_field *skipped);

static void add_field(GString *out, const void *message, const pb_field *field, const char *prefix,
                      int depth)
{
    const void *first;
    size_t count = values_of(message, field, &first);
    bool nested = field->type == PROTOBUF_C_TYPE_MESSAGE && !is_map(field);
    bool hidden = field->type == PROTOBUF_C_TYPE_BYTES || (nested && depth == DEPTH_MAX) ||
                  (is_map(field) && !is_text_map(field)) ||
                  (field->type == PROTOBUF_C_TYPE_STRING && !is_harmless(field->name));

    if (!count)
        return;
    if (nested && !hidden) {
        g_autofree char *path = g_strconcat(prefix, field->name, ".", NULL);

        for (size_t i = 0; i < count && out->len < DETAIL_MAX; i++)
            add_fields(out, ((void *const *)first)[i], path, depth + 1, NULL);
        return;
    }
    g_string_append_printf(out, "%s%s%s=%s", out->len ? " " : "", prefix, field->name,
                           hidden ? HIDDEN : "");
    for (size_t i = 0; !hidden && i < count && out->len < DETAIL_MAX; i++) {
        g_string_append(out, i ? "," : "");
        add_value(out, field, (const char *)first + i * field_size(field));
    }
}

static void add_fields(GString *out, const void *message, const char *prefix, int depth,
                       const pb_field *skipped)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;

    for (const pb_field *field = type->fields; field < type->fields + type->n_fields; field++)
        if (field != skipped && (depth || !g_str_equal(field->name, "sandbox")))
            add_field(out, message, field, prefix, depth);
}

void summarise(const void *request, GString *target, GString *detail)
{
    const pb_field *subject = NULL;
    const void *first = NULL;

    for (size_t i = 0; !subject && i < G_N_ELEMENTS(subjects); i++)
        subject = field_set(request, subjects[i], PROTOBUF_C_TYPE_STRING, &first);
    size_t count = subject ? values_of(request, subject, &first) : 0;
    for (size_t i = 0; i < count; i++) {
        g_string_append(target, i ? " " : "");
        if (subject->label == PROTOBUF_C_LABEL_REPEATED)
            add_word(target, ((char *const *)first)[i]);
        else
            g_string_append(target, text_of(subject, *(char *const *)first));
    }
    add_fields(detail, request, "", 0, subject);
}
