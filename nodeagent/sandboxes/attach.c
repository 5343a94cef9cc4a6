/* Attach: carries one command between an API server and a guest. */
#include "common/base/command.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/report.h"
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

static bool count_output(GBytes *event, void *arg, GError **err)
{
    struct command *command = arg;

    if (command->overtime)
        command->overtime_bytes += g_bytes_get_size(event);
    return true;
}

static bool send_started(sandbox *target, stream *call, bool explain, GError **err)
{
    g_autoptr(PbIsolation) isolation = explain ? serve_explain_sandbox(target, NULL, err) : NULL;
    PbStarted started = PB_INIT(Started);
    PbRunEvent event = PB_INIT(RunEvent);

    started.isolation = isolation;
    event.event_case = PB_RUN_EVENT_STARTED;
    event.started = &started;
    return (isolation || !explain) && stream_send_pb(call, &event, err);
}

static bool send_timed_out(stream *call, int64_t timeout_ms, GError **err)
{
    PbEnded ended = PB_INIT(Ended);
    PbRunEvent event = PB_INIT(RunEvent);

    ended.reason = PB_END_REASON_TIMEOUT;
    ended.exit_code = EXIT_TIMEOUT;
    ended.duration_ms = timeout_ms;
    event.event_case = PB_RUN_EVENT_ENDED;
    event.ended = &ended;
    return stream_send_pb(call, &event, err);
}

static bool run(sandbox *target, stream *call, GError **err)
{
    g_autoptr(PbRunInput) first = stream_expect(call, PB_TYPE(RunInput), err);
    g_autoptr(GError) error = NULL;

    if (!first || !command_is_start(first, err))
        return false;
    g_autoptr(stream) exec = visit_open(target, METHOD_EXEC, err);
    if (!exec || !send_started(target, call, first->start->explain, err))
        return false;

    struct command command = { exec, command_timeout_ms(first->start) };
    g_autoptr(fiber) timekeeper = fiber_spawn(keep_timeout, &command);
    if (stream_send_pb(exec, first, &error) &&
        stream_pump(call, exec, count_output, &command, &error))
        return true;
    if (!command.cut_off)
        return visit_explain(target, error, "while the command ran", err);
    sandbox_stop_if_wedged(target);
    return send_timed_out(call, command.timeout_ms, err);
}

bool serve_attach(sandbox *target, stream *call, GError **err)
{
    /* A later call that names an ephemeral sandbox by its id is only a visitor. */
    bool owner = target->placement->ephemeral && !target->attached;

    target->attached = true;
    g_auto(visit) during = visit_begin(target);
    bool ok = run(target, call, err);
    if (owner) {
        sandbox_end(target);
        /* So that the caller's next request finds the sandbox gone and its room free. */
        reports_settle();
    }
    return ok;
}
