#include "common/base/resident.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

int resident_open(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid);

    return open(path, O_RDONLY | O_CLOEXEC);
}

struct resident resident_read(int fd)
{
    char text[128] = "";
    char *rest = text;

    if (pread(fd, text, sizeof text - 1, 0) > 0)
        rest += strcspn(text, " ");
    size_t all = g_ascii_strtoull(rest, &rest, 10);
    size_t shared = g_ascii_strtoull(rest, NULL, 10);

    return (struct resident){ all * getpagesize(), (all - shared) * getpagesize() };
}
