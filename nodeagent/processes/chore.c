#include "nodeagent/processes/chore.h"

#include "common/base/command.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/visit.h"

/* It has to fit an error's message. */
#define TAIL_MAX 1500
/* For a guest that does not keep the timeout itself. */
#define OVERTIME_MS 10000

static PbEnded *await_end(stream *exec, GString *tail, GError **err)
{
    for (;;) {
        g_autoptr(GBytes) bytes = NULL;
        g_autoptr(PbRunEvent) event = event_receive(exec, PB_TYPE(RunEvent), &bytes, err);

        if (!event)
            return NULL;
        if (event->event_case == PB_RUN_EVENT_ENDED)
            return pb_copy(event->ended);
        if (event->event_case != PB_RUN_EVENT_OUTPUT) {
            fail_malformed(err);
            return NULL;
        }
        g_string_append_len(tail, (char *)event->output->data.data,
                            (gssize)event->output->data.len);
        if (tail->len > TAIL_MAX)
            g_string_erase(tail, 0, (gssize)(tail->len - TAIL_MAX));
    }
}

static bool judge(const PbEnded *ended, double timeout, const GString *tail, const char *what,
                  GError **err)
{
    if (ended->reason == PB_END_REASON_EXIT && ended->exit_code == 0)
        return true;
    g_autofree char *text = g_strstrip(g_utf8_make_valid(tail->str, (gssize)tail->len));
    g_autofree char *how = ended->reason == PB_END_REASON_TIMEOUT
                               ? g_strdup_printf("reached its timeout of %g s", timeout)
                           : ended->reason == PB_END_REASON_OUT_OF_MEMORY
                               ? g_strdup("ran out of memory")
                               : g_strdup_printf("failed with status %d", ended->exit_code);

    return fail(err, CODE_FAILED_PRECONDITION, "%s %s, so the command was not run%s%s", what, how,
                *text ? LAST_OUTPUT : "", text);
}

bool chore_run(sandbox *target, PbRunRequest *command, const char *what, GError **err)
{
    g_autoptr(stream) exec = visit_open(target, METHOD_EXEC, err);
    g_auto(fiber_scope) limit =
        fiber_limit(MIN(command_timeout_ms(command), NO_DEADLINE - OVERTIME_MS) + OVERTIME_MS);
    g_autoptr(GString) tail = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(PbEnded) ended = NULL;
    PbRunInput first = PB_INIT(RunInput);

    if (!exec)
        return false;
    first.input_case = PB_RUN_INPUT_START;
    first.start = command;
    if (stream_send_pb(exec, &first, &error)) {
        stream_end(exec, NULL);
        ended = await_end(exec, tail, &error);
    }
    return ended ? judge(ended, command->timeout_seconds, tail, what, err)
                 : visit_explain(target, error, "while it was prepared for the command", err);
}
