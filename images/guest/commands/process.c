#include "images/guest/commands/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/base/language.h"
#include "images/guest/base/limits.h"
#include "images/guest/commands/hold.h"
#include "images/guest/hardening/harden.h"

#define OPEN_FILES_MAX 65536
#define OWN_NICENESS (-15)
#define REUSE_TRIES 4
#define KILL_WAIT_MS 3000
#define TERM_WAIT_MS 1000
#define CANCEL_WAIT_MS 2000

struct process {
    pid_t pid;
    int cgroup;
    uint64_t earlier_oom_kills; /* in that cgroup */
    bool exited;
    int status;
    struct waitq changed;
};

static GHashTable *by_pid;
static int all_commands;
static bool ending;
/* Cgroups of past commands, the latest first. Making one costs more than a short command does. */
static GQueue used_cgroups;

static void reap(uv_signal_t *handle, int number)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        process *child;

        if (!g_hash_table_steal_extended(by_pid, GINT_TO_POINTER(pid), NULL, (void **)&child))
            continue;
        child->exited = true;
        child->status = status;
        waitq_wake(&child->changed);
    }
}

static int make_cgroup(int parent, const char *name, GError **err)
{
    int fd = mkdirat(parent, name, 0755) < 0 ? -1 : openat(parent, name, O_PATH | O_CLOEXEC);

    if (fd < 0)
        fail_errno(err, "make a cgroup");
    return fd;
}

bool processes_start(GError **err)
{
    static uv_signal_t children;

    by_pid = g_hash_table_new(NULL, NULL);
    uv_signal_init(loop_get(), &children);
    uv_signal_start(&children, reap, SIGCHLD);
    /*
     * Ahead of commands, so that a timeout is kept however busy they are. But not woken in their
     * place, or each small write of theirs would cost two switches and a frame.
     */
    if (sched_setscheduler(0, SCHED_BATCH | SCHED_RESET_ON_FORK, &(struct sched_param){ 0 }) < 0 ||
        setpriority(PRIO_PROCESS, 0, OWN_NICENESS) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ OPEN_FILES_MAX, OPEN_FILES_MAX }) < 0)
        return fail_errno(err, "prepare to run commands");
    all_commands = make_cgroup(AT_FDCWD, COMMANDS_CGROUP, err);
    return all_commands >= 0 && limits_start(err);
}

static bool cgroup_is_empty(int cgroup)
{
    static const char empty[] = "populated 0";
    scoped_fd int fd = openat(cgroup, "cgroup.events", O_RDONLY | O_CLOEXEC);
    char text[sizeof empty] = "";

    return fd >= 0 && read(fd, text, sizeof text - 1) > 0 && g_str_equal(text, empty);
}

static uint64_t cgroup_oom_kills(int cgroup)
{
    static const char key[] = "\noom_kill ";
    scoped_fd int fd = openat(cgroup, "memory.events", O_RDONLY | O_CLOEXEC);
    char text[256] = "";
    const char *line = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strstr(text, key) : NULL;

    return line ? g_ascii_strtoull(line + strlen(key), NULL, 10) : 0;
}

static void cgroup_wait_empty(int cgroup, int64_t ms)
{
    g_auto(fiber_scope) limit = fiber_shield(ms);

    while (!cgroup_is_empty(cgroup) && fiber_sleep(5, NULL))
        continue;
}

static void cgroup_kill(int cgroup)
{
    file_poke(cgroup, "cgroup.kill", "1", NULL);
    cgroup_wait_empty(cgroup, KILL_WAIT_MS);
}

static int take_cgroup(GError **err)
{
    static unsigned made;

    for (unsigned tries = MIN(used_cgroups.length, REUSE_TRIES); tries > 0; tries--) {
        void *cgroup = g_queue_pop_head(&used_cgroups);

        if (cgroup_is_empty(GPOINTER_TO_INT(cgroup)))
            return GPOINTER_TO_INT(cgroup);
        g_queue_push_tail(&used_cgroups, cgroup);
    }
    g_autofree char *name = g_strdup_printf("%u", made++);
    scoped_fd int cgroup = make_cgroup(all_commands, name, err);
    return cgroup >= 0 && limits_apply(cgroup, err) ? g_steal_fd(&cgroup) : -1;
}

void processes_end_all(void)
{
    ending = true;
    kill(-1, SIGTERM);
    cgroup_wait_empty(all_commands, TERM_WAIT_MS);
    kill(-1, SIGKILL);
    cgroup_wait_empty(all_commands, KILL_WAIT_MS);
}

bool processes_are_ending(void)
{
    return ending;
}

enum step {
    STEP_SET_UP,
    STEP_WORKDIR,
    STEP_EXEC,
    STEP_DONE
};

struct launch {
    const struct process_spec *spec;
    int cgroup;
    enum step failed_at;
    int cause;
};

static bool set_up_child(const struct launch *launch)
{
    const account *user = launch->spec->user;

    for (int fd = 0; fd < 3; fd++)
        if (dup2(launch->spec->stdio[fd], fd) < 0)
            return false;
    if (launch->spec->code > 0 && dup2(launch->spec->code, CODE_FD) < 0)
        return false;
    return file_poke(launch->cgroup, "cgroup.procs", "0", NULL) &&
           sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }) == 0 && setsid() >= 0 &&
           (!launch->spec->terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
           signal(SIGPIPE, SIG_DFL) != SIG_ERR && harden_self() &&
           syscall(SYS_setgroups, user->groups->len, user->groups->data) == 0 &&
           /* The C library's calls would try to change our threads too. */
           syscall(SYS_setgid, user->gid) == 0 && syscall(SYS_setuid, user->uid) == 0;
}

/* Shares our memory until it execs, which spares copying the page tables. */
static int run_child(void *arg)
{
    struct launch *launch = arg;

    if (!set_up_child(launch)) {
        launch->failed_at = STEP_SET_UP;
    } else if (chdir(launch->spec->workdir) < 0) {
        launch->failed_at = STEP_WORKDIR;
    } else {
        execvp(launch->spec->argv[0], launch->spec->argv);
        launch->failed_at = STEP_EXEC;
    }
    launch->cause = errno;
    _exit(errno == ENOENT ? 127 : 126);
}

static pid_t launch_child(struct launch *launch)
{
    /* execvp puts a copy of argv here when it hands a script to the shell. */
    static _Alignas(16) char stack[(size_t)8 << 20];
    char **own = environ;

    /* So that execvp searches the command's PATH. */
    environ = launch->spec->env;
    pid_t pid = clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    environ = own;
    if (pid < 0) {
        launch->failed_at = STEP_SET_UP;
        launch->cause = errno;
    }
    return pid;
}

process *process_start(const struct process_spec *spec, GError **err)
{
    if (!hold_wait(err))
        return NULL;
    struct launch launch = { .spec = spec, .cgroup = take_cgroup(err), .failed_at = STEP_DONE };

    if (launch.cgroup < 0)
        return NULL;
    g_autoptr(process) self = g_new0(process, 1);
    self->cgroup = launch.cgroup;
    self->earlier_oom_kills = cgroup_oom_kills(self->cgroup);
    self->pid = launch_child(&launch);
    switch (launch.failed_at) {
    case STEP_SET_UP:
        fail(err, CODE_RESOURCE_EXHAUSTED, "cannot start a process in the sandbox: %s",
             g_strerror(launch.cause));
        return NULL;
    case STEP_WORKDIR:
        fail(err, CODE_INVALID_ARGUMENT,
             "workdir: cannot enter %.1000s in the sandbox: %s; make it first, or choose another",
             spec->workdir, g_strerror(launch.cause));
        return NULL;
    case STEP_EXEC:
        dprintf(spec->stdio[STDERR_FILENO], "paddock: %.1000s: %s\n", spec->argv[0],
                launch.cause == ENOENT ? "command not found" : harden_explain(launch.cause));
        break;
    case STEP_DONE:
        break;
    }
    g_hash_table_insert(by_pid, GINT_TO_POINTER(self->pid), self);
    return g_steal_pointer(&self);
}

bool process_wait(process *self, int *status, GError **err)
{
    while (!self->exited)
        if (!waitq_wait(&self->changed, err))
            return false;
    *status = self->status;
    return true;
}

pid_t process_pid(const process *self)
{
    return self->pid;
}

void process_signal(process *self, int number)
{
    if (!self->exited)
        kill(-self->pid, number);
}

void process_kill(process *self)
{
    cgroup_kill(self->cgroup);
}

void process_terminate(process *self)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/cgroup.procs", self->cgroup);
    g_autofree char *pids = NULL;
    char *at = g_file_get_contents(path, &pids, NULL, NULL) ? pids : "";

    for (long pid; (pid = strtol(at, &at, 10)) > 0;)
        kill((pid_t)pid, SIGTERM);
    cgroup_wait_empty(self->cgroup, CANCEL_WAIT_MS);
    cgroup_kill(self->cgroup);
}

bool process_ran_out_of_memory(const process *self)
{
    return cgroup_oom_kills(self->cgroup) > self->earlier_oom_kills;
}

void process_free(process *self)
{
    if (!self->exited)
        g_hash_table_remove(by_pid, GINT_TO_POINTER(self->pid));
    g_queue_push_head(&used_cgroups, GINT_TO_POINTER(self->cgroup));
    g_free(self);
}
