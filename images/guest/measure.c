/* Measure: how much of its memory and its disk the guest uses. */
#include <fcntl.h>
#include <sys/statvfs.h>

#include "common/base/fd.h"
#include "images/guest/base/handlers.h"

static uint64_t bytes_of(const char *meminfo, const char *key)
{
    const char *line = strstr(meminfo, key);

    return line ? g_ascii_strtoull(line + strlen(key), NULL, 10) << 10 : 0;
}

bool serve_measure(const PbNothing *request, PbMetricsSample *response, GError **err)
{
    scoped_fd int fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
    char text[2048] = "";
    struct statvfs disk;

    /* An overlay reports its writable layer. */
    if (read(fd, text, sizeof text - 1) < 0 || statvfs("/", &disk) < 0)
        return fail_errno(err, "measure the guest");
    uint64_t taken = bytes_of(text, "MemTotal:") - bytes_of(text, "MemFree:");
    /* Files in memory count as cached, but cannot be dropped. */
    uint64_t cache = bytes_of(text, "Buffers:") + bytes_of(text, "\nCached:") +
                     bytes_of(text, "SReclaimable:") - bytes_of(text, "Shmem:");

    response->memory_cache_bytes = MIN(cache, taken);
    response->memory_used_bytes = taken - response->memory_cache_bytes;
    response->disk_used_bytes = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
    return true;
}
