#include "images/guest/files/notify.h"

#include <unistd.h>

int notify_open(GError **err)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    if (fd < 0)
        fail_errno(err, "start a watch");
    return fd;
}

int notify_add(int notify, int folder, uint32_t mask)
{
    char path[sizeof "/proc/self/fd/2147483647"];

    g_snprintf(path, sizeof path, "/proc/self/fd/%d", folder);
    return inotify_add_watch(notify, path, mask);
}

bool notify_read(int notify, void (*fn)(const struct inotify_event *event, void *arg), void *arg)
{
    _Alignas(struct inotify_event) char buffer[16 << 10];
    ssize_t size = read(notify, buffer, sizeof buffer);

    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(buffer + at);

        fn(event, arg);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return size > 0;
}
