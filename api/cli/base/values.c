#include "api/cli/base/values.h"

#include <math.h>

/* Digits with at most one point. Returns what follows them, or NULL. */
static const char *read_decimal(const char *text, double *number)
{
    size_t length = strspn(text, "0123456789.");
    g_autofree char *digits = g_strndup(text, length);
    char *end;

    *number = g_ascii_strtod(digits, &end);
    return length && !*end && isfinite(*number) ? text + length : NULL;
}

/* 0 if it is no unit. */
static double unit_in_mib(const char *unit)
{
    static const char letters[] = "KMGT";
    const char *letter = strchr(letters, g_ascii_toupper(*unit));

    if (!*unit)
        return 1;
    if (!letter ||
        (unit[1] && g_ascii_strcasecmp(unit + 1, "B") && g_ascii_strcasecmp(unit + 1, "iB")))
        return 0;
    return (double)((uint64_t)1 << 10 * (letter - letters)) / 1024;
}

bool parse_size(const char *option, const char *text, uint32_t *mib, GError **err)
{
    double number;

    if (!text)
        return true;
    const char *unit = read_decimal(text, &number);
    double size = unit ? number * unit_in_mib(unit) : 0;
    if (size < 1 || size > UINT32_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "%s: \"%s\" is not a size from 1M to 4095T; write one such as 512M or 2G",
                    option, text);
    *mib = (uint32_t)size;
    return true;
}

static bool is_decimal(const char *text, double *number)
{
    const char *end = read_decimal(text, number);

    return end && !*end;
}

bool parse_positive(const char *option, const char *text, double *number, GError **err)
{
    return !text || (is_decimal(text, number) && *number > 0) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s: \"%s\" is not a number above 0; write one such as 2 or 1.5", option, text);
}

bool parse_seconds(const char *option, const char *text, double *seconds, GError **err)
{
    return !text || is_decimal(text, seconds) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s: \"%s\" is not a number of seconds; write one such as 300, or 0 for no limit",
                option, text);
}

bool parse_duration(const char *option, const char *text, uint32_t *seconds, GError **err)
{
    static const char units[] = "smhd";
    static const double scales[] = { 1, 60, 3600, 86400, 1 };
    double number;

    if (!text)
        return true;
    const char *rest = read_decimal(g_str_equal(text, "never") ? "0" : text, &number);
    const char *unit = rest && strlen(rest) <= 1 ? strchr(units, *rest) : NULL;
    if (!unit || (number *= scales[unit - units]) > UINT32_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "%s: \"%s\" is not a length of time; write one such as 90s, 30m, 12h or 7d",
                    option, text);
    *seconds = (uint32_t)number + (number > (uint32_t)number);
    return true;
}

bool parse_count(const char *option, const char *text, uint64_t least, uint64_t most,
                 uint64_t *count, GError **err)
{
    return !text || g_ascii_string_to_unsigned(text, 10, least, most, count, NULL) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s: \"%s\" is not a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT,
                option, text, least, most);
}

static GDateTime *read_date(const char *text)
{
    /* What a shorter form leaves out. */
    static const char padding[] = "2000-01-01T00:00:00";
    size_t length = MIN(strlen(text), strlen(padding));
    g_autofree char *whole = g_strconcat(text, padding + length, NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    bool ends_with_a_part = length >= strlen("2000-01") && !g_ascii_isdigit(padding[length]);

    return ends_with_a_part ? g_date_time_new_from_iso8601(whole, utc) : NULL;
}

bool parse_time(const char *option, const char *text, int64_t *unix_seconds, GError **err)
{
    uint32_t ago = 0;

    if (!text)
        return true;
    g_autoptr(GDateTime) date = read_date(text);
    /* Without a unit, 2030 would be a number of seconds. */
    if (!date && !(strpbrk(text, "smhd") && parse_duration(option, text, &ago, NULL)))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "%s: \"%s\" is not a time; write one such as 2030-01-31 or 2030-01-31T12:00, "
                    "or 7d for a week ago",
                    option, text);
    *unix_seconds = date ? g_date_time_to_unix(date) : g_get_real_time() / G_USEC_PER_SEC - ago;
    return true;
}

const char *describe_word(const ProtobufCEnumDescriptor *type, int value)
{
    g_autofree char *word = pb_enum_word(type, value);

    return g_intern_string(g_strdelimit(word, "_", '-'));
}

bool parse_word(const char *option, const char *text, const ProtobufCEnumDescriptor *type,
                unsigned *value, GError **err)
{
    if (!text)
        return true;
    g_autofree char *wanted = g_strdelimit(g_ascii_strdown(text, -1), "_", '-');
    g_autoptr(GString) known = g_string_new(NULL);

    /* The first is UNSPECIFIED. */
    for (unsigned i = 1; i < type->n_values; i++) {
        const char *word = describe_word(type, type->values[i].value);

        if (g_str_equal(wanted, word)) {
            *value = type->values[i].value;
            return true;
        }
        g_string_append_printf(known, "%s%s",
                               i == 1                   ? ""
                               : i + 1 < type->n_values ? ", "
                                                        : " or ",
                               word);
    }
    return fail(err, CODE_INVALID_ARGUMENT, "%s: \"%s\" is unknown; write %s", option, text,
                known->str);
}

bool parse_text(const char *option, char *text, char **value, GError **err)
{
    if (text && !*text)
        return fail(err, CODE_INVALID_ARGUMENT, "%s is empty; give it a value, or leave it out",
                    option);
    if (text)
        *value = text;
    return true;
}

const char *variable(const char *name)
{
    const char *value = g_getenv(name);

    return value && *value ? value : NULL;
}
