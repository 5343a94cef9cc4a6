/*
 * What the CLI itself writes. The result is gathered and goes to stdout when the command succeeds;
 * the rest goes to stderr at once. Control characters are escaped, so any text is safe to pass.
 */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* One line on stderr; say() starts it with "paddock: ". */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
void say_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A bar on the last line of stderr, if that is a terminal. Anything else that is said erases it. */
void say_progress(size_t done, size_t total, const char *format, ...) G_GNUC_PRINTF(3, 4);
void say_progress_end(void);

/* One line of the result. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Adds text that is not escaped, for another program to read. */
void print_exact(const char *text);

/* Takes the value. It is one line, unless a terminal shows it. */
void print_json(json_t *value);
void print_message(const void *message);

/* One line wherever it goes, ending with its newline. */
GString *json_line(const json_t *value);
void print_message_line(const void *message);

/* The message in JSON, or else the line. */
void print_reply(bool json, const void *message, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Writes what has been gathered. A command whose result is a stream calls this as it goes. */
bool print_flush(GError **err);

/* Rows of cells, each column as wide as its widest. */
typedef GPtrArray table;

table *table_new(void);
void table_add(table *self, ...) G_GNUC_NULL_TERMINATED;

/* A cell for table_add, which lasts as long as the process. */
const char *cell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Gives each row to print_line or say_line. */
void table_show(const table *self, void (*line)(const char *format, ...));
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, g_ptr_array_unref)

/* How messages of one type look to a person: as rows of a table, under a heading or not. */
struct view {
    const char *heading; /* words, parted by spaces; or NULL */
    void (*add)(table *rows, const void *message);
};

void view_show(const struct view *view, void *messages, size_t count,
               void (*line)(const char *format, ...));

/* As the result, in JSON or through the view. Many make a JSON array. */
void print_one(bool json, const struct view *view, const void *message);
void print_many(bool json, const struct view *view, void *messages, size_t count);
