#include "common/loop/io.h"

#include <errno.h>

#include "common/base/fd.h"

/* A read of a page or more is seldom the last, so the next is tried at once, up to a limit. */
#define BURST_READ_MIN 4096
#define BURST_MAX ((size_t)256 << 10)

struct io {
    uv_poll_t poll;
    int fd;
    int watched;
    size_t burst; /* bytes read since the loop last had a turn */
    struct waitq readers;
    struct waitq writers;
};

io *io_new(int fd, GError **err)
{
    io *self = g_new0(io, 1);
    int status = uv_poll_init(loop_get(), &self->poll, fd);

    if (status < 0) {
        fail(err, CODE_INTERNAL, "watch a descriptor: %s", uv_strerror(status));
        close(fd);
        g_free(self);
        return NULL;
    }
    self->fd = fd;
    return self;
}

void io_close(io *self)
{
    if (!self)
        return;
    uv_close((uv_handle_t *)&self->poll, (uv_close_cb)g_free);
    close(self->fd);
}

int io_fd(const io *self)
{
    return self->fd;
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(io *self, int events)
{
    self->watched = events;
    uv_poll_start(&self->poll, events, on_ready);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    io *self = (io *)poll;
    int wanted = (self->readers.waiters.head ? UV_READABLE : 0) |
                 (self->writers.waiters.head ? UV_WRITABLE : 0);

    if (status < 0) {
        /* libuv has stopped the watch. */
        self->watched = 0;
        events = UV_READABLE | UV_WRITABLE;
    } else if (events & ~wanted) {
        /* A watch stays until it fires for nobody, which saves two system calls a wait. */
        watch(self, wanted);
    }
    if (events & UV_READABLE)
        waitq_wake(&self->readers);
    if (events & UV_WRITABLE)
        waitq_wake(&self->writers);
}

bool io_wait(io *self, int events, GError **err)
{
    if (!(self->watched & events))
        watch(self, self->watched | events);
    return waitq_wait(events == UV_READABLE ? &self->readers : &self->writers, err);
}

bool io_read(io *self, void *buffer, size_t *size, GError **err)
{
    /* Waiting first gives the loop a turn, so an endless writer cannot starve it. */
    while (self->burst ? fiber_check(err) : io_wait(self, UV_READABLE, err)) {
        ssize_t count = read(self->fd, buffer, *size);

        self->burst += count;
        if (count < BURST_READ_MIN || self->burst >= BURST_MAX)
            self->burst = 0;
        if (count >= 0) {
            *size = count;
            return true;
        }
        if (errno != EAGAIN && errno != EINTR)
            return fail_errno(err, "read");
    }
    return false;
}

bool io_write(io *self, const void *data, size_t size, GError **err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(self->fd, (const char *)data + done, size - done);

        if (count >= 0)
            done += count;
        else if (errno != EAGAIN && errno != EINTR)
            return fail_errno(err, "write");
        else if (!io_wait(self, UV_WRITABLE, err))
            return false;
    }
    return true;
}

io *io_listen(const struct sockaddr *at, socklen_t size, GError **err)
{
    scoped_fd int fd = socket(at->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
        bind(fd, at, size) == 0 && listen(fd, SOMAXCONN) == 0)
        return io_new(g_steal_fd(&fd), err);
    fail(err, CODE_INTERNAL, "%s", g_strerror(errno));
    return NULL;
}

bool io_connect(io *self, const struct sockaddr *to, socklen_t size, GError **err)
{
    int cause = connect(self->fd, to, size) < 0 ? errno : 0;

    if (cause == EINPROGRESS) {
        if (!io_wait(self, UV_WRITABLE, err))
            return false;
        getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause });
    }
    return cause == 0 || fail(err, CODE_UNAVAILABLE, "%s", g_strerror(cause));
}
