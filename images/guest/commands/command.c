#include "images/guest/commands/command.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "common/base/command.h"
#include "images/guest/base/handlers.h"
#include "images/guest/commands/launch.h"

/* More than a terminal holds. FIONREAD counts only a part of that. */
#define TERMINAL_BACKLOG_MAX (128 << 10)
#define WIDE_PIPE_SIZE (1 << 20)

struct command {
    const PbOpening *opening;
    process *process;
    struct wiring wiring;
    struct fiber_lock input;
    fiber *writer; /* the holder of `input`, while it waits for room */
    fiber *canceller;
    bool widened[3];
    bool over;
};

struct output {
    command *of;
    uint32_t fd;
    command_output_fn take;
    void *arg;
};

/* Those that have an id and are not over. */
static GHashTable *by_id;

/* Shared: what is read into it is copied before the next wait. */
static uint8_t chunk[COMMAND_CHUNK_MAX];

static void clear_command(void *arg)
{
    command *self = arg;

    g_clear_pointer(&self->process, process_free);
    wiring_clear(&self->wiring);
}

void command_unref(command *self)
{
    g_rc_box_release_full(self, clear_command);
}

command *command_start(const PbOpening *opening, GError **err)
{
    g_autoptr(command) self = g_rc_box_new0(command);

    self->opening = opening;
    self->process = launch(opening->start, &self->wiring, err);
    if (!self->process)
        return NULL;
    self->input.held = true;
    if (!by_id)
        by_id = g_hash_table_new(g_str_hash, g_str_equal);
    if (*opening->process)
        g_hash_table_replace(by_id, opening->process, self);
    return g_steal_pointer(&self);
}

pid_t command_pid(const command *self)
{
    return process_pid(self->process);
}

const PbRunRequest *command_request(const command *self)
{
    return self->opening->start;
}

GList *commands_running(void)
{
    return by_id ? g_hash_table_get_values(by_id) : NULL;
}

static bool fail_over(GError **err)
{
    return fail(err, CODE_NOT_FOUND, "the process has ended");
}

/* The usual 64 KiB costs a context switch a chunk. Short commands are spared the call. */
static void widen_if_busy(command *self, uint32_t fd, size_t size)
{
    if (size < sizeof chunk / 2 || self->widened[fd] || !self->wiring.stdio[fd])
        return;
    self->widened[fd] = true;
    fcntl(io_fd(self->wiring.stdio[fd]), F_SETPIPE_SZ, WIDE_PIPE_SIZE);
}

static bool write_input(command *self, const void *data, size_t size, GError **err)
{
    io **input = &self->wiring.stdio[STDIN_FILENO];

    widen_if_busy(self, STDIN_FILENO, size);
    self->writer = fiber_current();
    bool written = *input && io_write(*input, data, size, NULL);
    self->writer = NULL;
    if (written)
        return true;
    if (self->over)
        return fail_over(err);
    return fiber_check(err) &&
           fail(err, CODE_FAILED_PRECONDITION,
                "the process's stdin is closed; to write to it later, run with --keep-stdin");
}

static bool close_input(command *self, GError **err)
{
    struct termios modes;

    if (self->wiring.terminal >= 0 && tcgetattr(self->wiring.terminal, &modes) == 0)
        return write_input(self, &modes.c_cc[VEOF], 1, err);
    g_clear_pointer(&self->wiring.stdio[STDIN_FILENO], io_close);
    return true;
}

static bool feed(command *self, const PbSteering *steering, GError **err)
{
    const ProtobufCBinaryData *data = &steering->stdin;

    if (!fiber_lock(&self->input, err))
        return false;
    bool ok = (!self->over || fail_over(err)) &&
              (!data->len || write_input(self, data->data, data->len, err)) &&
              (!steering->close_stdin || close_input(self, err));
    fiber_unlock(&self->input);
    return ok;
}

static void cancel(void *tree)
{
    process_terminate(tree);
}

bool command_steer(command *self, const PbSteering *steering, GError **err)
{
    if (self->over)
        return fail_over(err);
    if (steering->resize && !wiring_resize(&self->wiring, steering->resize, err))
        return false;
    if (steering->signal)
        process_signal(self->process, (int)steering->signal);
    if ((steering->stdin.len || steering->close_stdin) && !feed(self, steering, err))
        return false;
    if (steering->cancel && !self->canceller && !self->over)
        self->canceller = fiber_spawn(cancel, self->process);
    return true;
}

bool serve_steer(const PbSteering *request, PbNothing *response, GError **err)
{
    command *found = by_id ? g_hash_table_lookup(by_id, request->process) : NULL;
    g_autoptr(command) held = found ? g_rc_box_acquire(found) : NULL;

    return held ? command_steer(held, request, err) : fail_over(err);
}

static bool pass_on(const struct output *output, size_t size)
{
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

    widen_if_busy(output->of, output->fd, size);
    return output->take(output->arg, output->fd, (ProtobufCBinaryData){ size, chunk });
}

/* A child left in the background must be neither blocked nor killed by SIGPIPE. */
static void discard_output(void *pipe)
{
    for (size_t size = sizeof chunk; io_read(pipe, chunk, &size, NULL) && size; size = sizeof chunk)
        continue;
    io_close(pipe);
}

/* Is cancelled when the command ends. What is in the pipe by then is still the command's. */
static void relay_output(void *arg)
{
    const struct output *output = arg;
    io **pipe = &output->of->wiring.stdio[output->fd];
    bool terminal = output->of->wiring.terminal >= 0;
    size_t size = sizeof chunk;
    int left = TERMINAL_BACKLOG_MAX;

    if (!*pipe)
        return;
    for (; io_read(*pipe, chunk, &size, NULL); size = sizeof chunk)
        if (!size || !pass_on(output, size))
            return;
    if (!terminal)
        ioctl(io_fd(*pipe), FIONREAD, &left);
    while (left > 0) {
        ssize_t count = read(io_fd(*pipe), chunk, MIN(sizeof chunk, (size_t)left));

        if (count <= 0 || !pass_on(output, count))
            return;
        left -= (int)count;
    }
    if (!terminal && read(io_fd(*pipe), chunk, 1) != 0)
        fiber_go(discard_output, g_steal_pointer(pipe));
}

static void judge(command *self, int status, PbEnded *ended)
{
    ended->reason = WIFSIGNALED(status) ? PB_END_REASON_SIGNAL : PB_END_REASON_EXIT;
    ended->exit_code =
        WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    /* A shell passes on its child's death as its own status. */
    if (ended->exit_code == EXIT_SIGNAL_BASE + SIGKILL && process_ran_out_of_memory(self->process))
        ended->reason = PB_END_REASON_OUT_OF_MEMORY;
}

static void wait_for_end(command *self, PbEnded *ended)
{
    int64_t started = now_ms();
    g_auto(fiber_scope) limit = fiber_limit(command_timeout_ms(self->opening->start));
    int status;
    bool in_time = process_wait(self->process, &status, NULL);

    self->over = true;
    g_hash_table_remove(by_id, self->opening->process);
    if (self->canceller) {
        fiber_join(self->canceller);
        command_end_for(PB_END_REASON_CANCELLED, ended);
    } else if (!in_time) {
        process_kill(self->process);
        command_end_for(PB_END_REASON_TIMEOUT, ended);
    } else if (processes_are_ending()) {
        command_end_for(PB_END_REASON_LOST, ended);
    } else {
        judge(self, status, ended);
    }
    ended->duration_ms = now_ms() - started;
}

/* Inherits `input` from command_start, so that nothing comes before the request's own. */
static void feed_first(void *arg)
{
    command *self = arg;
    const PbRunRequest *request = self->opening->start;

    write_input(self, request->stdin.data, request->stdin.len, NULL);
    if (request->detach && !request->keep_stdin && !request->terminal)
        close_input(self, NULL);
    fiber_unlock(&self->input);
}

void command_finish(command *self, command_output_fn output, void *arg, PbEnded *ended)
{
    struct output outputs[] = { { self, STDOUT_FILENO, output, arg },
                                { self, STDERR_FILENO, output, arg } };
    fiber *relays[] = {
        fiber_spawn(feed_first, self),
        fiber_spawn(relay_output, &outputs[0]),
        fiber_spawn(relay_output, &outputs[1]),
    };

    wait_for_end(self, ended);
    if (self->writer)
        fiber_cancel(self->writer);
    for (size_t i = 0; i < G_N_ELEMENTS(relays); i++)
        fiber_cancel(relays[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(relays); i++)
        fiber_join(relays[i]);
}
