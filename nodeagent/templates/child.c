#include "nodeagent/templates/child.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/base/fd.h"
#include "common/base/program.h"
#include "common/loop/io.h"

#define WATCH_MS 500
#define LINE_LENGTH_MAX 300
#define EXTRA_FD 3

struct launch {
    const struct child *spec;
    const char *path;
    int output;
};

/* Shares our memory until it execs. */
static int become(void *arg)
{
    const struct launch *launch = arg;
    const struct child *spec = launch->spec;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && signal(SIGPIPE, SIG_DFL) != SIG_ERR &&
        dup2(spec->input, STDIN_FILENO) >= 0 && dup2(launch->output, STDOUT_FILENO) >= 0 &&
        dup2(launch->output, STDERR_FILENO) >= 0 &&
        (spec->extra < 0 || dup2(spec->extra, EXTRA_FD) >= 0) &&
        close_range(EXTRA_FD + (spec->extra >= 0), ~0U, 0) == 0)
        execve(launch->path, (char **)spec->argv, spec->env);
    _exit(127);
}

static void take_output(const struct child *spec, GString *line, const char *data, size_t size)
{
    for (const char *c = data; c < data + size; c++) {
        if (*c == '\n') {
            spec->on_line(line->str, spec->arg);
            g_string_truncate(line, 0);
        } else if (line->len < LINE_LENGTH_MAX) {
            g_string_append_c(line, g_ascii_isprint(*c) ? *c : '?');
        }
    }
}

static bool is_readable(io *output)
{
    g_auto(fiber_scope) limit = fiber_limit(WATCH_MS);

    return io_wait(output, UV_READABLE, NULL);
}

static bool follow(const struct child *spec, io *output, GError **err)
{
    g_autoptr(GString) line = g_string_new(NULL);
    int64_t watched = now_ms();
    char data[PIPE_BUF];

    for (ssize_t size = -1; size != 0;) {
        size = is_readable(output) ? read(io_fd(output), data, sizeof data) : -1;
        take_output(spec, line, data, MAX(size, 0));
        if (!fiber_check(err))
            return false;
        if (!spec->watch || now_ms() - watched < WATCH_MS)
            continue;
        if (!spec->watch(spec->arg, err))
            return false;
        watched = now_ms();
    }
    return true;
}

static void wait_for_exit(io *process)
{
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

    io_wait(process, UV_READABLE, NULL);
}

bool child_run(const struct child *spec, int *status, GError **err)
{
    static _Alignas(16) char stack[(size_t)64 << 10];
    g_autofree char *path = program_path(spec->argv[0]);
    int ends[2];
    int pidfd;

    if (access(path, X_OK) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, "start %s", path);
    scoped_fd int writer = ends[1];
    g_autoptr(io) output = io_new(ends[0], err);
    if (!output)
        return false;
    pid_t pid = clone(become, stack + sizeof stack,
                      CLONE_VM | CLONE_VFORK | CLONE_NEWPID | CLONE_PIDFD | SIGCHLD,
                      &(struct launch){ spec, path, writer }, &pidfd);
    if (pid < 0)
        return fail_errno(err, "start %s", path);
    fd_close(&writer);
    g_autoptr(io) process = io_new(pidfd, err);
    bool ok = process && follow(spec, output, err);

    /* One that has closed its output is exiting, with its status fixed, or is up to no good. */
    kill(pid, SIGKILL);
    if (process)
        wait_for_exit(process);
    waitpid(pid, status, 0);
    return ok;
}
