#include "api/cli/local/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "api/cli/base/print.h"
#include "api/cli/client/home.h"
#include "common/base/fd.h"
#include "common/loop/loop.h"

/* A node's first start boots guests, to try KVM and to warm its template. */
/* A node that shuts down saves all the memory that its guests have changed. */
#define JOB_MS 1800000
#define START_MS 180000
#define STOP_MS 10000
#define LOG_TAIL_BYTES 8192
#define LOG_TAIL_LINES 15
/* In /proc/PID/stat, counted from the field after the program's name. */
#define START_TIME_FIELD 19

struct launch {
    char *name;
    pid_t pid;
    int pidfd;
    int notify;
    int log;
    off_t log_start;
};

G_GNUC_PRINTF(1, 2) static char *read_text(const char *format, ...)
{
    char *text = NULL;
    va_list args;

    va_start(args, format);
    g_autofree char *path = g_strdup_vprintf(format, args);
    va_end(args);
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* What no other process has had or will have. NULL if there is no such process. */
static char *stamp_of(pid_t pid)
{
    g_autofree char *boot = read_text("/proc/sys/kernel/random/boot_id");
    g_autofree char *stat = read_text("/proc/%d/stat", pid);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;

    if (!name_end)
        return NULL;
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", -1);
    return g_strdup_printf("%d %s %s", pid, fields[START_TIME_FIELD], boot);
}

/* A process that was sent SIGKILL a moment ago is still there, and holds its port. */
static bool is_being_killed(pid_t pid)
{
    static const char label[] = "\nShdPnd:";
    g_autofree char *status = read_text("/proc/%d/status", pid);
    const char *pending = status ? strstr(status, label) : NULL;

    return pending && g_ascii_strtoull(pending + strlen(label), NULL, 16) >> (SIGKILL - 1) & 1;
}

static bool ends_within(int pidfd, int ms)
{
    return poll(&(struct pollfd){ pidfd, POLLIN }, 1, ms) > 0;
}

/* A pidfd, or -1. It is opened before the stamp is compared, so it is for that very process. */
static int open_process(const char *name, pid_t *pid)
{
    g_autofree char *recorded = read_text("run/%s.stamp", name);

    *pid = recorded ? (pid_t)g_ascii_strtoll(recorded, NULL, 10) : 0;
    scoped_fd int pidfd = pidfd_open(*pid, 0);
    g_autofree char *stamp = stamp_of(*pid);
    if (pidfd < 0 || g_strcmp0(stamp, recorded) != 0 ||
        ends_within(pidfd, is_being_killed(*pid) ? STOP_MS : 0))
        return -1;
    return g_steal_fd(&pidfd);
}

pid_t process_find(const char *name)
{
    pid_t pid;
    scoped_fd int pidfd = open_process(name, &pid);

    return pidfd < 0 ? 0 : pid;
}

static void forget(const char *name)
{
    g_autofree char *pid_file = g_strdup_printf("run/%s.pid", name);
    g_autofree char *stamp_file = g_strdup_printf("run/%s.stamp", name);

    unlink(pid_file);
    unlink(stamp_file);
}

static bool ends_on(int pidfd, int signal)
{
    pidfd_send_signal(pidfd, signal, NULL, 0);
    /* A stopped process would not see it. */
    pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
    return ends_within(pidfd, STOP_MS);
}

bool process_stop(const char *name, GError **err)
{
    pid_t pid;
    scoped_fd int pidfd = open_process(name, &pid);

    if (pidfd >= 0 && !ends_on(pidfd, SIGTERM) && !ends_on(pidfd, SIGKILL))
        return fail(err, CODE_INTERNAL,
                    "%s (pid %d) outlived SIGKILL; see what it waits for with ps", name, pid);
    forget(name);
    return true;
}

static bool record(const char *name, const char *suffix, const char *text)
{
    g_autofree char *path = g_strdup_printf("run/%s.%s", name, suffix);

    /* Writing in place, GLib 2.74 leaves the end of a longer text behind. */
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL);
}

/*
 * The child records itself, while it still shares the home's lock, so no program ever runs
 * unrecorded, whenever `up` is killed. The CLI has one thread, which makes this safe after fork.
 */
static void detach(void *name)
{
    g_autofree char *stamp = stamp_of(getpid());
    g_autofree char *pid = g_strdup_printf("%d\n", getpid());

    setsid();
    if (!record(name, "stamp", stamp) || !record(name, "pid", pid))
        _exit(EXIT_FAILURE);
}

/* Returns the NOTIFY_SOCKET setting. The kernel picks the name, which is in no folder. */
static char *listen_for_ready(launch *self, GError **err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    socklen_t size = sizeof address;

    self->notify = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bind(self->notify, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        getsockname(self->notify, (struct sockaddr *)&address, &size) < 0) {
        fail_errno(err, "make a socket for %s to report on", self->name);
        return NULL;
    }
    return g_strconcat("NOTIFY_SOCKET=@", address.sun_path + 1, NULL);
}

static bool spawn(launch *self, const char *const *argv, GError **err)
{
    g_autofree char *log_path = g_strdup_printf("logs/%s.log", self->name);
    g_autofree char *notify = listen_for_ready(self, err);
    const char *const env[] = { "PATH=" SYSTEM_PATH, notify, NULL };

    if (!notify)
        return false;
    self->log = open(log_path, O_CREAT | O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    if (self->log < 0)
        return fail_errno(err, "open the log of %s", self->name);
    self->log_start = lseek(self->log, 0, SEEK_END);
    if (!g_spawn_async_with_pipes_and_fds(NULL, argv, env,
                                          G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP,
                                          detach, self->name, -1, self->log, self->log, NULL, NULL,
                                          0, &self->pid, NULL, NULL, NULL, NULL))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "%s did not start; `paddock doctor` shows what is missing", *argv);
    self->pidfd = pidfd_open(self->pid, 0);
    return self->pidfd >= 0 || fail_errno(err, "watch %s", self->name);
}

launch *launch_start(const char *name, const char *const *argv, GError **err)
{
    g_autoptr(launch) self = g_new(launch, 1);

    *self = (launch){ .name = g_strdup(name), .pidfd = -1, .notify = -1, .log = -1 };
    return spawn(self, argv, err) ? g_steal_pointer(&self) : NULL;
}

/* The last lines that have this text. */
static void show_log_tail(const launch *self, const char *wanted)
{
    char text[LOG_TAIL_BYTES + 1] = { 0 };
    off_t end = lseek(self->log, 0, SEEK_END);

    if (pread(self->log, text, LOG_TAIL_BYTES, MAX(self->log_start, end - LOG_TAIL_BYTES)) <= 0)
        return;
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    unsigned count = g_strv_length(lines);
    for (unsigned i = *wanted ? 0 : count - MIN(count, LOG_TAIL_LINES); i < count; i++)
        if (strstr(lines[i], wanted))
            say_line("%s: %s", self->name, lines[i]);
}

static bool give_up(const launch *self, const char *what, GError **err)
{
    g_autofree char *log = home_path("logs/%s.log", self->name);

    show_log_tail(self, "");
    process_stop(self->name, NULL);
    return fail(err, CODE_UNAVAILABLE, "%s %s; see its log, %s, and `paddock doctor`", self->name,
                what, log);
}

bool launch_await_ready(launch *self, GError **err)
{
    struct pollfd watched[] = { { self->pidfd, POLLIN }, { self->notify, POLLIN } };
    int64_t deadline = now_ms() + START_MS;

    for (int64_t left = START_MS; left > 0; left = deadline - now_ms()) {
        char message[256] = { 0 };

        poll(watched, G_N_ELEMENTS(watched), (int)left);
        if (watched[0].revents)
            return give_up(self, "ended as it started", err);
        if (recv(self->notify, message, sizeof message - 1, MSG_DONTWAIT) > 0 &&
            strstr(message, "READY=1"))
            return true;
    }
    return give_up(self, "did not become ready in time", err);
}

bool launch_await_exit(launch *self, GError **err)
{
    int status;

    if (!ends_within(self->pidfd, JOB_MS))
        return give_up(self, "did not finish in time", err);
    if (waitpid(self->pid, &status, 0) < 0 || status != 0)
        return give_up(self, "failed", err);
    show_log_tail(self, "level=warning");
    forget(self->name);
    return true;
}

void launch_free(launch *self)
{
    fd_close(&self->pidfd);
    fd_close(&self->notify);
    fd_close(&self->log);
    g_free(self->name);
    g_free(self);
}
