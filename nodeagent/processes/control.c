/* VisitProcess: waiting for a process, steering it and cancelling it. */
#include "common/base/command.h"
#include "nodeagent/processes/journal.h"
#include "nodeagent/processes/lookup.h"
#include "nodeagent/processes/query.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/visit.h"

#define CANCEL_WAIT_MS 30000
#define CANCEL_RETRY_MS 100

static void await_close(process *open, int64_t ms)
{
    g_auto(fiber_scope) limit = fiber_limit(ms);

    while (open && !open->closed && (!open->info->ended_at || journal_check(NULL)) &&
           waitq_wait(&open->changed, NULL))
        continue;
}

static bool steer(process *open, const PbSteering *steering, GError **err)
{
    if (!open || !open->target)
        return fail(err, CODE_NOT_FOUND, "it has ended");
    g_auto(visit) during = visit_begin(open->target);
    g_autoptr(GError) error = NULL;

    /* Its guest cannot know of it before then. */
    while (open->starting)
        if (!waitq_wait(&open->changed, err))
            return false;
    PbSteering inner = *steering;

    inner.process = process_id_in_guest(open);
    return guest_ask(during.of, METHOD_STEER, &inner, &error) ||
           visit_explain(during.of, error, "during the call", err);
}

static PbProcess *steer_or_explain(process *open, const PbProcessCall *call, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (steer(open, call->steer, &error))
        return pb_copy(&(PbProcess)PB_INIT(Process));
    if (error_code(error) != CODE_NOT_FOUND) {
        fail_with(err, error);
        return NULL;
    }
    g_autoptr(PbProcess) known = query_describe(call, err);
    if (known)
        fail(err, CODE_FAILED_PRECONDITION, "the process %s has ended; see `paddock wait %s`",
             known->id, known->id);
    return NULL;
}

static void ask_to_cancel(void *arg)
{
    g_autoptr(process) open = arg;
    g_auto(fiber_scope) limit = fiber_limit(CANCEL_WAIT_MS);
    PbSteering steering = PB_INIT(Steering);

    steering.process = open->info->id;
    steering.cancel = true;
    /* The channel may have no room for a call just now. */
    for (bool again = true; again;) {
        g_autoptr(GError) error = NULL;

        again = !steer(open, &steering, &error) && error_code(error) == CODE_RESOURCE_EXHAUSTED &&
                fiber_sleep(CANCEL_RETRY_MS, NULL);
    }
}

/* It goes on whether or not the caller waits. */
static void cancel(process *open)
{
    if (!open || open->cancelled)
        return;
    open->cancelled = true;
    waitq_wake(&open->changed);
    fiber_go(ask_to_cancel, process_ref(open));
}

PbProcess *serve_visit_process(sandbox *target, const PbProcessCall *asked, GError **err)
{
    g_auto(lookup) found = { 0 };
    const PbProcessCall *request = lookup_resolve(&found, target, asked, err);

    if (!request || (request->action_case && !query_wake(request, err)))
        return NULL;
    g_autoptr(process) open = query_find_open(request);

    if (request->action_case == PB_PROCESS_CALL_STEER)
        return steer_or_explain(open, request, err);
    if (request->action_case == PB_PROCESS_CALL_WAIT)
        await_close(open, timeout_ms_of(request->wait->timeout_seconds));
    if (request->action_case == PB_PROCESS_CALL_CANCEL) {
        cancel(open);
        await_close(open, CANCEL_WAIT_MS);
    }
    /* The call's own deadline must not pass for the end of the wait. */
    if (open && !open->closed && !fiber_check(err))
        return NULL;
    return process_check_present(open, true, err) ? query_describe(request, err) : NULL;
}
