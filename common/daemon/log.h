/* One line of key=value pairs for each event, on stderr, with the fiber's request id. */
#pragma once

#include <glib.h>

void log_line(const char *level, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)
