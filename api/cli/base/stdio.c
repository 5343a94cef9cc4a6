#include "api/cli/base/stdio.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/loop/io.h"

/* The longest that a read or write may keep the loop from its signals and its connection. */
#define BLOCK_MAX_US 10000
#define FOREGROUND_POLL_MS 100

static const char *const names[] = { "standard input", "standard output", "standard error" };

static void interrupt(int number)
{
}

void stdio_init(void)
{
    sigset_t none;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            abort();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
}

/* The timer repeats, in case it first fires before the call that it is meant for. */
static void interrupt_every(suseconds_t us)
{
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, us }, { 0, us } }, NULL);
}

/* libuv would make the descriptor non-blocking, so it is given an epoll set that holds it. */
static bool wait_until_ready(int fd, GError **err)
{
    static io *sets[G_N_ELEMENTS(names)];
    static bool is_file[G_N_ELEMENTS(names)];

    if (!sets[fd]) {
        struct epoll_event event = { .events = fd == STDIN_FILENO ? EPOLLIN : EPOLLOUT };

        if (!(sets[fd] = io_new(epoll_create1(EPOLL_CLOEXEC), err)))
            return false;
        is_file[fd] = epoll_ctl(io_fd(sets[fd]), EPOLL_CTL_ADD, fd, &event) < 0;
    }
    if (!is_file[fd])
        return io_wait(sets[fd], UV_READABLE, err);
    fiber_yield();
    return fiber_check(err);
}

static bool in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);

    return foreground > 0 && foreground != getpgrp();
}

bool stdio_read(void *buffer, size_t *size, GError **err)
{
    /* A background job's read then fails with EIO, instead of stopping the job. */
    (void)signal(SIGTTIN, SIG_IGN);
    while (wait_until_ready(STDIN_FILENO, err)) {
        interrupt_every(BLOCK_MAX_US);
        ssize_t count = read(STDIN_FILENO, buffer, *size);
        int cause = errno;
        interrupt_every(0);

        /* nohup takes input away by opening it for writing only. */
        if (count >= 0 || cause == EBADF) {
            *size = MAX(count, 0);
            return true;
        }
        if (cause == EIO && in_background()) {
            if (!fiber_sleep(FOREGROUND_POLL_MS, err))
                return false;
        } else if (cause != EAGAIN && cause != EINTR) {
            return fail(err, CODE_INTERNAL, "read %s: %s", names[STDIN_FILENO], g_strerror(cause));
        }
    }
    return false;
}

bool stdio_write(int fd, const void *data, size_t size, GError **err)
{
    for (size_t done = 0; done < size;) {
        interrupt_every(BLOCK_MAX_US);
        ssize_t count = write(fd, (const char *)data + done, size - done);
        int cause = errno;
        interrupt_every(0);

        if (count < 0 && cause != EAGAIN && cause != EINTR) {
            g_set_error(err, G_FILE_ERROR, g_file_error_from_errno(cause), "write to %s: %s",
                        names[fd], g_strerror(cause));
            return false;
        }
        done += MAX(count, 0);
        if (done < size && !wait_until_ready(fd, err))
            return false;
    }
    return true;
}

bool stdio_reader_left(const GError *error)
{
    return g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_PIPE);
}
