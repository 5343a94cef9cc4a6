#include "api/cli/print.h"

#include <unistd.h>

#include "api/cli/stdio.h"
#include "common/json/json.h"

#define COLUMN_GAP 2

static GString *result(void)
{
    static GString *text;

    return text ? text : (text = g_string_new(NULL));
}

G_GNUC_PRINTF(2, 0) static void append_line(GString *out, const char *format, va_list args)
{
    g_autofree char *raw = g_strdup_vprintf(format, args);
    g_autofree char *text = g_utf8_make_valid(raw, -1);

    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);

        if (g_unichar_isprint(c))
            g_string_append_unichar(out, c);
        else
            g_string_append_printf(out, c <= 0xff ? "\\x%02x" : "\\u%04x", c);
    }
    g_string_append_c(out, '\n');
}

G_GNUC_PRINTF(2, 0) static void say_with(const char *prefix, const char *format, va_list args)
{
    g_autoptr(GString) line = g_string_new(prefix);

    append_line(line, format, args);
    stdio_write(STDERR_FILENO, line->str, line->len, NULL);
}

void say(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say_with("paddock: ", format, args);
    va_end(args);
}

void say_line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say_with("", format, args);
    va_end(args);
}

void print_line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    append_line(result(), format, args);
    va_end(args);
}

void print_exact(const char *text)
{
    g_string_append(result(), text);
}

void print_json(json_t *value)
{
    size_t style = isatty(STDOUT_FILENO) ? JSON_INDENT(2) : JSON_COMPACT;
    /* JSON escapes only some of the characters that a terminal obeys, unless told to. */
    g_autofree char *text = json_dumps(value, style | JSON_ENSURE_ASCII | JSON_SHORT_REALS);

    print_exact(text);
    print_exact("\n");
    json_decref(value);
}

void print_message(const void *message)
{
    print_json(pb_to_json(message, JSON_PLAIN));
}

bool print_flush(GError **err)
{
    return stdio_write(STDOUT_FILENO, result()->str, result()->len, err);
}

table *table_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
}

void table_add(table *self, ...)
{
    g_autoptr(GStrvBuilder) row = g_strv_builder_new();
    va_list cells;

    va_start(cells, self);
    for (const char *cell; (cell = va_arg(cells, const char *));)
        g_strv_builder_add(row, cell);
    va_end(cells);
    g_ptr_array_add(self, g_strv_builder_end(row));
}

void table_show(const table *self, void (*line)(const char *format, ...))
{
    g_autoptr(GArray) widths = g_array_new(FALSE, TRUE, sizeof(int));

    for (unsigned row = 0; row < self->len; row++) {
        char **cells = self->pdata[row];

        g_array_set_size(widths, MAX(widths->len, g_strv_length(cells)));
        for (int *width = (int *)widths->data; *cells; cells++, width++)
            *width = MAX(*width, (int)strlen(*cells));
    }
    for (unsigned row = 0; row < self->len; row++) {
        g_autoptr(GString) text = g_string_new(NULL);
        const int *width = (int *)widths->data;

        for (char **cells = self->pdata[row]; *cells; cells++, width++)
            g_string_append_printf(text, "%-*s", *width + COLUMN_GAP, *cells);
        line("%s", g_strchomp(text->str));
    }
}
