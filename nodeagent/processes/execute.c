/* Carries one command between an API server and a guest. */
#include "common/base/command.h"
#include "common/base/screen.h"
#include "nodeagent/processes/run.h"
#include "nodeagent/sandboxes/stop.h"
#include "nodeagent/sandboxes/visit.h"

/*
 * The guest keeps the timeout, but its tenant can stop it from doing so. Past the timeout it may
 * keep us waiting this long in all, and send this much that was already on its way.
 */
#define OVERTIME_MS 5000
#define OVERTIME_BYTES ((size_t)4 << 20)
#define OVERTIME_STEP_MS 100

struct command {
    stream *call;
    stream *exec;
    int64_t timeout_ms;
    bool overtime;
    size_t overtime_bytes;
    bool cut_off;
};

static void keep_timeout(void *arg)
{
    struct command *command = arg;
    g_autoptr(GError) cause = NULL;

    if (!fiber_sleep(command->timeout_ms, NULL))
        return;
    command->overtime = true;
    /* Time in which output waits for a slow client is not the guest's. */
    for (int waited = 0; waited < OVERTIME_MS && command->overtime_bytes < OVERTIME_BYTES;) {
        if (!fiber_sleep(OVERTIME_STEP_MS, NULL))
            return;
        if (stream_is_awaited(command->exec))
            waited += OVERTIME_STEP_MS;
    }
    command->cut_off = true;
    fail(&cause, CODE_DEADLINE_EXCEEDED, "the guest did not end the command at its timeout");
    stream_break(command->exec, cause);
}

static bool relay(struct run *run, struct command *command, GError **err)
{
    for (;;) {
        g_autoptr(GBytes) bytes = NULL;

        if (!stream_recv(command->exec, &bytes, err))
            return false;
        g_autoptr(PbRunEvent) event = bytes && pb_screen(PB_TYPE(RunEvent), bytes, NULL)
                                          ? pb_unpack(PB_TYPE(RunEvent), bytes, NULL)
                                          : NULL;
        if (event && event->event_case == PB_RUN_EVENT_ENDED) {
            run->ended = pb_copy(event->ended);
            return true;
        }
        if (!event || event->event_case != PB_RUN_EVENT_OUTPUT)
            return fail(err, CODE_INTERNAL, "the sandbox sent a malformed event");
        if (command->overtime)
            command->overtime_bytes += g_bytes_get_size(bytes);
        if (!stream_send(run->call, bytes, err))
            return false;
    }
}

static void relay_input(void *arg)
{
    struct command *command = arg;

    for (;;) {
        g_autoptr(GBytes) input = NULL;

        if (!stream_recv(command->call, &input, NULL))
            return;
        if (!input)
            break;
        if (!stream_send(command->exec, input, NULL))
            return;
    }
    stream_end(command->exec, NULL);
}

bool run_execute(struct run *run, GError **err)
{
    g_autoptr(stream) exec = visit_open(run->target, METHOD_EXEC, err);
    struct command command = { run->call, exec, command_timeout_ms(run->request) };
    g_autoptr(GError) error = NULL;
    PbRunInput first = PB_INIT(RunInput);
    PbEnded late = PB_INIT(Ended);

    if (!exec)
        return false;
    first.input_case = PB_RUN_INPUT_START;
    first.start = run->request;
    g_autoptr(fiber) timekeeper = fiber_spawn(keep_timeout, &command);
    if (stream_send_pb(exec, &first, &error)) {
        g_autoptr(fiber) input = fiber_spawn(relay_input, &command);

        if (relay(run, &command, &error))
            return true;
    }
    if (!command.cut_off)
        return visit_explain(run->target, error, "while the command ran", err);
    sandbox_stop_if_wedged(run->target);
    late.reason = PB_END_REASON_TIMEOUT;
    late.exit_code = EXIT_TIMEOUT;
    late.duration_ms = command.timeout_ms;
    run->ended = pb_copy(&late);
    return true;
}
