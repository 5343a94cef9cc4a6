#include "images/guest/code/interpreter.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "common/base/code.h"
#include "common/base/command.h"
#include "common/base/fd.h"
#include "common/base/language.h"
#include "images/guest/commands/launch.h"

/* A shell that is waited for takes the signal in the code's place, so it is sent again. */
#define INTERRUPT_EVERY_MS 1000
#define COMPLAINT_MAX 1000
#define EXIT_NOT_FOUND 127

struct interpreter {
    process *process;
    struct wiring wiring;
    io *control;
    io *readable; /* an epoll of stdout, stderr and `control` */
    interpreter_output_fn output;
    void *arg;
    GString *request; /* while it is being sent */
    uint32_t runs;
    bool ready;
    bool interrupted; /* this run */
    int status;
    char *death;
    struct waitq changed;
};

static void clear_interpreter(void *arg)
{
    interpreter *self = arg;

    g_clear_pointer(&self->process, process_free);
    io_close(self->readable);
    io_close(self->control);
    wiring_clear(&self->wiring);
    g_free(self->death);
}

interpreter *interpreter_ref(interpreter *self)
{
    return g_rc_box_acquire(self);
}

void interpreter_unref(interpreter *self)
{
    g_rc_box_release_full(self, clear_interpreter);
}

static int descriptor(const interpreter *self, uint32_t fd)
{
    return io_fd(fd == CODE_FD ? self->control : self->wiring.stdio[fd]);
}

static size_t take(const interpreter *self, uint32_t fd, char *buffer, size_t size)
{
    ssize_t count = read(descriptor(self, fd), buffer, size);

    /* One that is closed would be readable for ever. */
    if (count == 0)
        epoll_ctl(io_fd(self->readable), EPOLL_CTL_DEL, descriptor(self, fd), NULL);
    return MAX(count, 0);
}

static void pass_on(const interpreter *self, uint32_t fd, const char *data, size_t size)
{
    if (self->output && size)
        self->output(self->arg, fd, data, size);
}

/* Only what is there now, so that a busy writer cannot keep us here. */
static void drain(const interpreter *self, uint32_t fd)
{
    static char chunk[CODE_CHUNK_MAX];
    int left = 0;
    size_t size;

    ioctl(descriptor(self, fd), FIONREAD, &left);
    do {
        size = take(self, fd, chunk, sizeof chunk);
        pass_on(self, fd, chunk, size);
        left -= (int)size;
    } while (size && left > 0);
}

/* What was printed before the driver spoke is in the pipes by then, and goes first. */
static void listen_once(interpreter *self)
{
    static char said[CODE_CHUNK_MAX];
    size_t size = take(self, CODE_FD, said, sizeof said);
    bool ready = size && said[size - 1] == MARK_READY;
    bool sync = size && said[size - 1] == MARK_SYNC;

    drain(self, STDOUT_FILENO);
    drain(self, STDERR_FILENO);
    pass_on(self, CODE_FD, said, size - (ready || sync));
    if (sync)
        (void)!write(io_fd(self->control), "", 1);
    if (ready) {
        self->ready = true;
        self->output = NULL;
        waitq_wake(&self->changed);
    }
}

static void listen_on(void *arg)
{
    interpreter *self = arg;

    while (io_wait(self->readable, UV_READABLE, NULL))
        listen_once(self);
}

static char *describe_death(const interpreter *self)
{
    if (!WIFSIGNALED(self->status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(self->status));
    if (WTERMSIG(self->status) == SIGKILL && process_ran_out_of_memory(self->process))
        return g_strdup("was killed for lack of memory");
    return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(self->status),
                           g_strsignal(WTERMSIG(self->status)));
}

static void keep(void *arg)
{
    g_autoptr(interpreter) self = arg;
    fiber *listener = fiber_spawn(listen_on, self);

    process_wait(self->process, &self->status, NULL);
    fiber_stop(listener);
    listen_once(self);
    process_kill(self->process);
    self->death = describe_death(self);
    waitq_wake(&self->changed);
}

static bool watch_descriptors(interpreter *self, GError **err)
{
    if (!(self->readable = io_new(epoll_create1(EPOLL_CLOEXEC), err)))
        return false;
    for (uint32_t fd = STDOUT_FILENO; fd <= CODE_FD; fd++)
        if (epoll_ctl(io_fd(self->readable), EPOLL_CTL_ADD, descriptor(self, fd),
                      &(struct epoll_event){ EPOLLIN }) < 0)
            return fail_errno(err, "watch an interpreter");
    return true;
}

static bool launch_driver(interpreter *self, const struct driver *driver,
                          const PbCreateContextRequest *setting, GError **err)
{
    char *argv[] = { (char *)driver->program, "-" };
    PbRunRequest command = PB_INIT(RunRequest);
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "make a socket");
    scoped_fd int theirs = ends[1];

    command.argv = argv;
    command.n_argv = G_N_ELEMENTS(argv);
    /* The entries of all maps of strings are laid out alike. */
    command.env = (PbRunRequestEnvEntry **)setting->env;
    command.n_env = setting->n_env;
    command.workdir = setting->workdir;
    command.user = setting->user;
    if (!(self->control = io_new(ends[0], err)) ||
        !(self->process = launch_with(&command, theirs, &self->wiring, err)))
        return false;
    if (watch_descriptors(self, err))
        return true;
    process_kill(self->process);
    return false;
}

static void note_complaint(void *complaint, uint32_t fd, const void *data, size_t size)
{
    GString *text = complaint;

    g_string_append_len(text, data, (gssize)MIN(size, COMPLAINT_MAX - text->len));
}

static bool fail_to_start(const interpreter *self, const struct driver *driver, GString *complaint,
                          GError **err)
{
    if (WIFEXITED(self->status) && WEXITSTATUS(self->status) == EXIT_NOT_FOUND)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the sandbox has no %s on its PATH; install it, or use a template that has "
                    "it, such as `data`",
                    driver->program);
    g_autofree char *text = g_utf8_make_valid(complaint->str, (gssize)complaint->len);
    return fail(err, CODE_FAILED_PRECONDITION, "%s %s as it started" LAST_OUTPUT "%s",
                driver->program, self->death, g_strchomp(text));
}

static bool await_ready(interpreter *self)
{
    while (!self->ready && !self->death)
        if (!waitq_wait(&self->changed, NULL))
            return false;
    return true;
}

static bool load_driver(interpreter *self, const struct driver *driver)
{
    g_auto(fiber_scope) limit = fiber_limit(CODE_START_MS);
    g_autoptr(io) input = g_steal_pointer(&self->wiring.stdio[STDIN_FILENO]);

    io_write(input, driver->source, strlen(driver->source), NULL);
    g_clear_pointer(&input, io_close);
    return await_ready(self);
}

interpreter *interpreter_start(const struct driver *driver, const PbCreateContextRequest *setting,
                               GError **err)
{
    g_autoptr(interpreter) self = g_rc_box_new0(interpreter);
    g_autoptr(GString) complaint = g_string_new(NULL);

    self->wiring.terminal = -1;
    if (!launch_driver(self, driver, setting, err))
        return NULL;
    self->output = note_complaint;
    self->arg = complaint;
    fiber_go(keep, interpreter_ref(self));
    bool in_time = load_driver(self, driver);

    self->output = NULL;
    if (!in_time) {
        interpreter_kill(self);
        fail(err, CODE_ABORTED, "%s did not start within %d s; see what keeps the sandbox busy",
             driver->program, CODE_START_MS / 1000);
        return NULL;
    }
    return !self->death || fail_to_start(self, driver, complaint, err) ? g_steal_pointer(&self)
                                                                       : NULL;
}

static GString *pack_request(const PbRunCodeRequest *request)
{
    GString *packed = g_string_new("size");

    g_string_append(packed, request->code);
    for (size_t i = 0; i < request->n_env; i++) {
        g_string_append_c(packed, '\0');
        g_string_append_printf(packed, "%s=%s", request->env[i]->key, request->env[i]->value);
    }
    memcpy(packed->str, &(uint32_t){ GUINT32_TO_LE(packed->len - sizeof(uint32_t)) },
           sizeof(uint32_t));
    return packed;
}

static void send_request(void *arg)
{
    const interpreter *self = arg;

    io_write(self->control, self->request->str, self->request->len, NULL);
}

static PbCodeOutcome await_end(interpreter *self, int64_t timeout_ms)
{
    g_auto(fiber_scope) limit = fiber_limit(timeout_ms);

    while (!self->ready && !self->death && !self->interrupted)
        if (!waitq_wait(&self->changed, NULL))
            return PB_CODE_OUTCOME_TIMEOUT;
    if (self->ready)
        return PB_CODE_OUTCOME_OK;
    return self->interrupted ? PB_CODE_OUTCOME_INTERRUPTED : PB_CODE_OUTCOME_CRASHED;
}

static void stop_code(interpreter *self)
{
    for (int waited = 0; !self->ready && !self->death; waited += INTERRUPT_EVERY_MS) {
        g_auto(fiber_scope) limit = fiber_shield(INTERRUPT_EVERY_MS);

        if (waited >= CODE_GRACE_MS)
            interpreter_kill(self);
        process_signal(self->process, SIGINT);
        await_ready(self);
    }
}

PbCodeOutcome interpreter_run(interpreter *self, const PbRunCodeRequest *request,
                              interpreter_output_fn output, void *arg)
{
    g_autoptr(GString) packed = self->request = pack_request(request);

    self->runs++;
    self->ready = self->interrupted = false;
    self->output = output;
    self->arg = arg;
    fiber *sender = fiber_spawn(send_request, self);
    PbCodeOutcome outcome = await_end(self, timeout_ms_of(request->timeout_seconds));

    stop_code(self);
    fiber_stop(sender);
    self->output = NULL;
    return outcome;
}

bool interpreter_interrupt(interpreter *self, GError **err)
{
    self->interrupted = true;
    waitq_wake(&self->changed);
    while (self->interrupted && !self->ready && !self->death)
        if (!waitq_wait(&self->changed, err))
            return false;
    return true;
}

void interpreter_kill(interpreter *self)
{
    /* A process that is stuck in the kernel may outlast this. */
    g_auto(fiber_scope) limit = fiber_shield(CODE_GRACE_MS);

    self->interrupted = true;
    if (!self->death)
        process_kill(self->process);
    while (!self->death && waitq_wait(&self->changed, NULL))
        continue;
}

const char *interpreter_death(const interpreter *self)
{
    return self->death;
}

uint32_t interpreter_runs(const interpreter *self)
{
    return self->runs;
}

bool interpreter_is_busy(const interpreter *self)
{
    return !self->ready;
}
