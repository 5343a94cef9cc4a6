#include "api/cli/values.h"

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
    const char *rest = read_decimal(text, &number);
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
