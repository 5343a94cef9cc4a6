/* Carries an attached command between an API server and a guest, and records it on the way. */
#include "common/base/command.h"
#include "nodeagent/processes/detached.h"
#include "nodeagent/processes/journal.h"
#include "nodeagent/processes/overseer.h"
#include "nodeagent/runs/steps.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/input.h"
#include "nodeagent/sandboxes/visit.h"

static bool relay(struct run *run, const PbOpening *launch, overseer *watch, PbEnded *ended,
                  GError **err)
{
    if (!stream_send_pb(watch->events, launch, err))
        return false;
    struct input ends = { run->target, run->call, watch->events, .past_first = true };
    g_autoptr(fiber) input = fiber_spawn(input_relay, &ends);

    for (;;) {
        g_autoptr(GBytes) packed = NULL;
        g_autoptr(PbRunEvent) event = overseer_receive(watch, PB_TYPE(RunEvent), &packed, err);

        if (!event)
            return false;
        if (event->event_case == PB_RUN_EVENT_ENDED)
            return event_take_end(event->ended, ended, err);
        if (event->event_case != PB_RUN_EVENT_OUTPUT || event->output->fd < 1 ||
            event->output->fd > 2)
            return fail_malformed(err);
        if (!journal_append(watch->of, event->output->fd, &event->output->data, err) ||
            !stream_send(run->call, packed, err))
            return false;
    }
}

static bool attend(struct run *run, const PbOpening *launch, GError **err)
{
    g_autoptr(stream) exec = visit_open(run->target, METHOD_EXEC, err);
    g_autoptr(GError) error = NULL;
    PbEnded ended = PB_INIT(Ended);

    if (!exec)
        return false;
    g_autoptr(process) running = process_begin(run->process, run->target, run->opening);
    g_auto(overseer) watch;

    overseer_start(&watch, running, exec);
    bool ok = relay(run, launch, &watch, &ended, &error);
    overseer_stop(&watch);
    if (!ok && !watch.cut_off) {
        process_fail(running, error);
        return visit_explain(run->target, error, "while the command ran", err);
    }
    if (!ok) {
        command_end_for(watch.cut_off, &ended);
        ended.duration_ms = process_age_ms(running);
    }
    process_end(running, &ended);
    run->ended = pb_copy(&ended);
    return true;
}

bool run_execute(struct run *run, GError **err)
{
    PbRunRequest command = *run->request;
    PbOpening launch = PB_INIT(Opening);

    /* The guest has had these. */
    command.n_write = command.n_ensure = 0;
    launch.start = &command;
    launch.process = run->process;
    return (command.detach ? process_detach : attend)(run, &launch, err);
}
