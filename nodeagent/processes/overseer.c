#include "nodeagent/processes/overseer.h"

#include "common/base/command.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/stop.h"

/* The guest may keep us waiting this long in all, and send this much that was on its way. */
#define OVERTIME_MS 5000
#define OVERTIME_BYTES ((size_t)4 << 20)
#define OVERTIME_STEP_MS 100
/* A cancelled command may write freely in its last seconds. A detached one has no hurried caller.
 */
#define LEEWAY_MS 10000

static void await_end_of_time(process *of)
{
    int64_t timeout_ms = timeout_ms_of(of->info->timeout_seconds);
    g_auto(fiber_scope) limit = fiber_limit(
        timeout_ms == NO_DEADLINE ? NO_DEADLINE : MAX(timeout_ms - process_age_ms(of), 0));

    while (!of->cancelled && waitq_wait(&of->changed, NULL))
        continue;
}

static void oversee(void *arg)
{
    overseer *self = arg;
    g_autoptr(GError) cause = NULL;

    await_end_of_time(self->of);
    if (!fiber_sleep(self->of->cancelled || self->of->info->detached ? LEEWAY_MS : 0, NULL))
        return;
    self->overtime = true;
    /* Time in which output waits for a slow client is not the guest's. */
    for (int waited = 0; waited < OVERTIME_MS && self->overtime_bytes < OVERTIME_BYTES;) {
        if (!fiber_sleep(OVERTIME_STEP_MS, NULL))
            return;
        if (stream_is_awaited(self->events))
            waited += OVERTIME_STEP_MS;
    }
    self->cut_off = self->of->cancelled ? PB_END_REASON_CANCELLED : PB_END_REASON_TIMEOUT;
    fail(&cause, CODE_DEADLINE_EXCEEDED, "the guest did not end the command");
    stream_break(self->events, cause);
    sandbox_stop_if_wedged(self->of->target);
}

void overseer_start(overseer *self, process *of, stream *events)
{
    *self = (overseer){ of, events };
    self->fiber = fiber_spawn(oversee, self);
}

void *overseer_receive(overseer *self, const ProtobufCMessageDescriptor *type, GBytes **packed,
                       GError **err)
{
    void *event = event_receive(self->events, type, packed, err);

    if (event && self->overtime)
        self->overtime_bytes += g_bytes_get_size(*packed);
    return event;
}

void overseer_stop(overseer *self)
{
    g_clear_pointer(&self->fiber, fiber_stop);
}
