#include "common/daemon/log.h"

#include <stdio.h>

#include "common/loop/fiber.h"

void log_line(const char *level, const char *format, ...)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format_iso8601(now);
    const char *request = fiber_request_id();
    va_list args;

    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    /* Tenants' and guests' text must not forge a line or drive a terminal. */
    g_autofree char *escaped = g_strescape(message, NULL);
    (void)fprintf(stderr, "time=%s level=%s%s%s msg=\"%s\"\n", time, level,
                  *request ? " request=" : "", request, escaped);
}
