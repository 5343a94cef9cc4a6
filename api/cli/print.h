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

/* One line of the result. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Adds text that is not escaped, for another program to read. */
void print_exact(const char *text);

/* Takes the value. It is one line, unless a terminal shows it. */
void print_json(json_t *value);
void print_message(const void *message);

bool print_flush(GError **err);

/* Rows of cells, each column as wide as its widest. */
typedef GPtrArray table;

table *table_new(void);
void table_add(table *self, ...) G_GNUC_NULL_TERMINATED;

/* Gives each row to print_line or say_line. */
void table_show(const table *self, void (*line)(const char *format, ...));
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, g_ptr_array_unref)
