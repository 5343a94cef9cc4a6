#include "common/daemon/log.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/loop/fiber.h"

#define BARE G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-"

static bool is_readable(gunichar c)
{
    return g_unichar_validate(c) && g_unichar_isprint(c) &&
           g_unichar_type(c) != G_UNICODE_LINE_SEPARATOR &&
           g_unichar_type(c) != G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* Tenants' and guests' text must not forge a line or drive a terminal. */
static void append_quoted(GString *line, const char *text)
{
    g_string_append_c(line, '"');
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);

        if (c == '"' || c == '\\' || c == '\n') {
            g_string_append_c(line, '\\');
            g_string_append_c(line, c == '\n' ? 'n' : *text);
            text++;
        } else if (is_readable(c)) {
            g_string_append_unichar(line, c);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(line, "\\x%02x", (uint8_t)*text++);
        }
    }
    g_string_append_c(line, '"');
}

static void append_pair(GString *line, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    g_string_append_c(line, ' ');
    g_string_append(line, name);
    g_string_append_c(line, '=');
    if (value[strspn(value, BARE)])
        append_quoted(line, value);
    else
        g_string_append(line, value);
}

static void append_time(GString *line)
{
    int64_t now = g_get_real_time();
    char text[sizeof "2000-01-01T00:00:00"] = "";

    (void)strftime(text, sizeof text, "%FT%T",
                   gmtime_r(&(time_t){ now / G_USEC_PER_SEC }, &(struct tm){ 0 }));
    g_string_append_printf(line, "time=%s.%06dZ", text, (int)(now % G_USEC_PER_SEC));
}

void log_fields(const char *level, const char *request_id, const char *message,
                const char *const *fields)
{
    g_autoptr(GString) line = g_string_sized_new(255);

    append_time(line);
    append_pair(line, "level", level);
    append_pair(line, "request", request_id);
    g_string_append(line, " msg=");
    append_quoted(line, message);
    for (; fields && *fields; fields += 2)
        append_pair(line, fields[0], fields[1]);
    g_string_append_c(line, '\n');
    (void)fputs(line->str, stderr);
}

void log_line(const char *level, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    log_fields(level, fiber_request_id(), message, NULL);
}
