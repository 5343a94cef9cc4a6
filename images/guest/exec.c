/* Exec: one command, with its input and output on the call. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "common/base/command.h"
#include "common/base/fd.h"
#include "common/loop/io.h"
#include "images/guest/claim.h"
#include "images/guest/guest.h"
#include "images/guest/process.h"

/* With its envelope, this fits one frame. */
#define CHUNK_SIZE (((size_t)64 << 10) - 64)

struct command {
    stream *call;
    const PbRunRequest *request;
    process *process;
    io *stdin_pipe;
    struct output {
        stream *call;
        uint32_t fd;
        io *pipe;
        uint64_t offset;
    } outputs[2];
};

/* Shared: what is read into it is packed before the next wait. */
static uint8_t chunk[CHUNK_SIZE];

static void write_stdin(struct command *command, const ProtobufCBinaryData *data)
{
    if (command->stdin_pipe && !io_write(command->stdin_pipe, data->data, data->len, NULL))
        g_clear_pointer(&command->stdin_pipe, io_close);
}

static void relay_input(void *arg)
{
    struct command *command = arg;

    write_stdin(command, &command->request->stdin);
    for (;;) {
        g_autoptr(PbRunInput) input = NULL;

        /* On a failure stdin stays open: the command must not take half its input for all. */
        if (!stream_recv_pb(command->call, PB_TYPE(RunInput), &input, NULL))
            return;
        if (!input || input->input_case == PB_RUN_INPUT_CLOSE_STDIN)
            g_clear_pointer(&command->stdin_pipe, io_close);
        else if (input->input_case == PB_RUN_INPUT_STDIN)
            write_stdin(command, &input->stdin);
        else if (input->input_case == PB_RUN_INPUT_SIGNAL)
            process_signal(command->process, (int)input->signal);
        if (!input)
            return;
    }
}

static bool send_chunk(struct output *output, size_t size)
{
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);
    PbOutput part = PB_INIT(Output);
    PbRunEvent event = PB_INIT(RunEvent);

    part.fd = output->fd;
    part.offset = output->offset;
    part.data = (ProtobufCBinaryData){ size, chunk };
    event.event_case = PB_RUN_EVENT_OUTPUT;
    event.output = &part;
    output->offset += size;
    return stream_send_pb(output->call, &event, NULL);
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
    struct output *output = arg;
    size_t size = sizeof chunk;
    int left = 0;

    for (; io_read(output->pipe, chunk, &size, NULL); size = sizeof chunk)
        if (!size || !send_chunk(output, size))
            return;
    ioctl(io_fd(output->pipe), FIONREAD, &left);
    while (left > 0) {
        ssize_t count = read(io_fd(output->pipe), chunk, MIN(sizeof chunk, (size_t)left));

        if (count <= 0 || !send_chunk(output, count))
            return;
        left -= (int)count;
    }
    if (read(io_fd(output->pipe), chunk, 1) != 0)
        fiber_go(discard_output, g_steal_pointer(&output->pipe));
}

/* The user owns it, so that /dev/stdout and its like can be opened. */
static io *make_pipe(const account *user, int fd, int *child_end, GError **err)
{
    int ends[2];
    int child = fd == STDIN_FILENO ? 0 : 1;

    if (pipe2(ends, O_CLOEXEC) < 0) {
        fail_errno(err, "make a pipe");
        return NULL;
    }
    *child_end = ends[child];
    (void)!fchown(ends[child], user->uid, user->gid);
    return io_new(ends[!child], err);
}

static char **command_env(const PbRunRequest *request, const account *user)
{
    char **env = profile_env(user);

    for (size_t i = 0; i < request->n_env; i++)
        env = g_environ_setenv(env, request->env[i]->key, request->env[i]->value, TRUE);
    return env;
}

static bool start(struct command *command, GError **err)
{
    const PbRunRequest *request = command->request;
    g_autoptr(account) user = profile_user(request->user, err);

    if (!user)
        return false;
    char *shell[] = { "/bin/sh", "-c", "--", request->cmd, NULL };
    g_autofree char **argv = g_new0(char *, request->n_argv + 1);
    g_auto(GStrv) env = command_env(request, user);
    g_autofree char *workdir = g_build_filename(
        g_path_is_absolute(request->workdir) ? "/" : profile.workdir, request->workdir, NULL);
    struct process_spec spec = {
        request->n_argv ? argv : shell, env, workdir, user, { -1, -1, -1 }
    };
    io **pipes[] = { &command->stdin_pipe, &command->outputs[0].pipe, &command->outputs[1].pipe };
    bool piped = true;

    for (size_t i = 0; i < request->n_argv; i++)
        argv[i] = request->argv[i];
    for (int fd = 0; fd < 3 && piped; fd++)
        piped = (*pipes[fd] = make_pipe(user, fd, &spec.stdio[fd], err)) != NULL;
    if (piped)
        command->process = process_start(&spec, err);
    for (int fd = 0; fd < 3; fd++)
        fd_close(&spec.stdio[fd]);
    return command->process != NULL;
}

static void wait_for_end(struct command *command, PbEnded *ended)
{
    int64_t started = now_ms();
    g_auto(fiber_scope) limit = fiber_limit(command_timeout_ms(command->request));
    int status;

    if (!process_wait(command->process, &status, NULL)) {
        process_kill(command->process);
        ended->reason = PB_END_REASON_TIMEOUT;
        ended->exit_code = EXIT_TIMEOUT;
    } else if (WIFSIGNALED(status)) {
        ended->reason = PB_END_REASON_SIGNAL;
        ended->exit_code = EXIT_SIGNAL_BASE + WTERMSIG(status);
    } else {
        ended->reason = PB_END_REASON_EXIT;
        ended->exit_code = WEXITSTATUS(status);
    }
    ended->duration_ms = now_ms() - started;
}

static bool run(struct command *command, GError **err)
{
    PbEnded ended = PB_INIT(Ended);
    PbRunEvent event = PB_INIT(RunEvent);
    fiber *relays[] = {
        fiber_spawn(relay_input, command),
        fiber_spawn(relay_output, &command->outputs[0]),
        fiber_spawn(relay_output, &command->outputs[1]),
    };

    /* A reset ends the wait as a timeout does; the send below then fails. */
    wait_for_end(command, &ended);
    for (size_t i = 0; i < G_N_ELEMENTS(relays); i++)
        fiber_cancel(relays[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(relays); i++)
        fiber_join(relays[i]);
    event.event_case = PB_RUN_EVENT_ENDED;
    event.ended = &ended;
    return stream_send_pb(command->call, &event, err);
}

bool serve_exec(stream *call, GError **err)
{
    g_autoptr(PbRunInput) first = stream_expect(call, PB_TYPE(RunInput), err);

    if (!first || !command_is_start(first, err))
        return false;
    struct command command = {
        .call = call,
        .request = first->start,
        .outputs = { { call, STDOUT_FILENO }, { call, STDERR_FILENO } },
    };
    /* A command whose caller has already gone is not started. */
    bool ok = fiber_check(err) && start(&command, err) && run(&command, err);

    g_clear_pointer(&command.process, process_free);
    io_close(command.stdin_pipe);
    io_close(command.outputs[0].pipe);
    io_close(command.outputs[1].pipe);
    return ok;
}
