#include "api/cli/base/print.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "api/cli/base/stdio.h"
#include "common/json/json.h"

#define COLUMN_GAP 2
#define BAR_WIDTH 20
#define ERASE_LINE "\r\033[K"

static bool progress_shown;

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
    say_progress_end();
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

void say_progress(size_t done, size_t total, const char *format, ...)
{
    struct winsize size;
    va_list args;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0)
        return;
    g_autoptr(GString) line = g_string_new("[");
    for (size_t i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, (i + 1) * total <= done * BAR_WIDTH ? '#' : '.');
    g_string_append_printf(line, "] %zu/%zu ", done, total);
    va_start(args, format);
    append_line(line, format, args);
    va_end(args);
    /* Only a line that has not wrapped or ended can be drawn over. */
    g_string_truncate(line, MIN(line->len, size.ws_col ?: SIZE_MAX) - 1);
    g_string_prepend(line, ERASE_LINE);
    progress_shown = true;
    stdio_write(STDERR_FILENO, line->str, line->len, NULL);
}

void say_progress_end(void)
{
    if (!progress_shown)
        return;
    progress_shown = false;
    stdio_write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE), NULL);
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

static void append_json(GString *out, const json_t *value, size_t style)
{
    /* JSON escapes only some of the characters that a terminal obeys, unless told to. */
    g_autofree char *text = json_dumps(value, style | JSON_ENSURE_ASCII | JSON_SHORT_REALS);

    g_string_append(out, text);
    g_string_append_c(out, '\n');
}

GString *json_line(const json_t *value)
{
    GString *line = g_string_new(NULL);

    append_json(line, value, JSON_COMPACT);
    return line;
}

void print_json(json_t *value)
{
    append_json(result(), value, isatty(STDOUT_FILENO) ? JSON_INDENT(2) : JSON_COMPACT);
    json_decref(value);
}

void print_message_line(const void *message)
{
    g_autoptr(json_t) value = pb_to_json(message, JSON_PLAIN);

    append_json(result(), value, JSON_COMPACT);
}

void print_message(const void *message)
{
    print_json(pb_to_json(message, JSON_PLAIN));
}

void print_reply(bool json, const void *message, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (json)
        print_message(message);
    else
        append_line(result(), format, args);
    va_end(args);
}

bool print_flush(GError **err)
{
    bool written = stdio_write(STDOUT_FILENO, result()->str, result()->len, err);

    g_string_truncate(result(), 0);
    return written;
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
    for (const char *text; (text = va_arg(cells, const char *));)
        g_strv_builder_add(row, text);
    va_end(cells);
    g_ptr_array_add(self, g_strv_builder_end(row));
}

const char *cell(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return g_intern_string(text);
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

void view_show(const struct view *view, void *messages, size_t count,
               void (*line)(const char *format, ...))
{
    g_autoptr(table) rows = table_new();

    if (view->heading)
        g_ptr_array_add(rows, g_strsplit(view->heading, " ", -1));
    for (size_t i = 0; i < count; i++)
        view->add(rows, ((void **)messages)[i]);
    table_show(rows, line);
}

void print_one(bool json, const struct view *view, const void *message)
{
    if (json)
        print_message(message);
    else
        view_show(view, &message, 1, print_line);
}

void print_many(bool json, const struct view *view, void *messages, size_t count)
{
    if (!json) {
        view_show(view, messages, count, print_line);
        return;
    }
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, pb_to_json(((void **)messages)[i], JSON_PLAIN));
    print_json(array);
}
