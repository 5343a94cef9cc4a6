/* One line of key=value pairs for each event, on stderr, with the fiber's request id. */
#pragma once

#include <glib.h>

void log_line(const char *level, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)

/*
 * The same with more pairs, and for work that has a request id but no fiber. fields is name,
 * value, ..., NULL, or NULL. A pair whose value is NULL or empty is left out, as is such an id.
 */
void log_fields(const char *level, const char *request_id, const char *message,
                const char *const *fields);
