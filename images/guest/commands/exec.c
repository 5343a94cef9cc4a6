/* Exec: one command, with its input and output on the call. */
#include "images/guest/base/handlers.h"
#include "images/guest/commands/command.h"

struct exec {
    stream *call;
    command *command;
    bool keep_stdin;
    uint64_t offsets[2];
};

static PbSteering steering_of(const PbRunInput *input)
{
    PbSteering steering = PB_INIT(Steering);

    steering.close_stdin = !input || input->input_case == PB_RUN_INPUT_CLOSE_STDIN;
    if (input && input->input_case == PB_RUN_INPUT_STDIN)
        steering.stdin = input->stdin;
    if (input && input->input_case == PB_RUN_INPUT_SIGNAL)
        steering.signal = input->signal;
    if (input && input->input_case == PB_RUN_INPUT_RESIZE)
        steering.resize = input->resize;
    return steering;
}

static void relay_input(void *arg)
{
    struct exec *exec = arg;

    for (bool more = true; more;) {
        g_autoptr(PbRunInput) input = NULL;

        /* On a failure stdin stays open: the command must not take half its input for all. */
        if (!stream_recv_pb(exec->call, PB_TYPE(RunInput), &input, NULL))
            return;
        PbSteering steering = steering_of(input);

        more = input != NULL;
        if (more || !exec->keep_stdin)
            command_steer(exec->command, &steering, NULL);
    }
}

static bool send_output(void *arg, uint32_t fd, ProtobufCBinaryData data)
{
    struct exec *exec = arg;
    PbOutput part = PB_INIT(Output);
    PbRunEvent event = PB_INIT(RunEvent);

    part.fd = fd;
    part.offset = exec->offsets[fd - 1];
    part.data = data;
    event.event_case = PB_RUN_EVENT_OUTPUT;
    event.output = &part;
    exec->offsets[fd - 1] += data.len;
    return stream_send_pb(exec->call, &event, NULL);
}

bool serve_exec(stream *call, GError **err)
{
    g_autoptr(PbOpening) opening = stream_expect(call, PB_TYPE(Opening), err);
    /* A command whose caller has already gone is not started. */
    g_autoptr(command) started = opening && fiber_check(err) ? command_start(opening, err) : NULL;
    PbEnded ended = PB_INIT(Ended);
    PbRunEvent event = PB_INIT(RunEvent);

    if (!started)
        return false;
    struct exec exec = { call, started, opening->start->keep_stdin };
    g_autoptr(fiber) input = fiber_spawn(relay_input, &exec);

    /* A reset ends it as a timeout does; the send below then fails. */
    command_finish(started, send_output, &exec, &ended);
    event.event_case = PB_RUN_EVENT_ENDED;
    event.ended = &ended;
    return stream_send_pb(call, &event, err);
}
