#include "nodeagent/lifecycle/idle.h"
#include "nodeagent/lifecycle/lifecycle.h"
#include "nodeagent/processes/detached.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/stop.h"
#include "nodeagent/storage/ledger.h"
#include "nodeagent/volumes/save.h"

static PbNothing *nothing(void)
{
    return pb_copy(&(PbNothing)PB_INIT(Nothing));
}

PbNothing *serve_place(sandbox *target, const PbPlacement *request, GError **err)
{
    PbPlacement keyless = *request;

    catalog_lend_keys(request->template_digest, request->saved ? request->saved->keys : NULL);
    catalog_lend_keys(request->template_digest, g_steal_pointer(&keyless.template_keys));
    return sandbox_place(&keyless, err) ? nothing() : NULL;
}

PbNothing *serve_remove(sandbox *target, const PbRemoveRequest *request, GError **err)
{
    sandbox *known = sandbox_find(request->id);

    if (!known || known->placement->epoch > request->epoch)
        return nothing();
    g_autoptr(sandbox) removed = sandbox_ref(known);

    /* First, or its commands would for a moment pass for lost. */
    removed->left = removed->sealed && request->moved;
    if (removed->left)
        ledger_forget(request->id, NULL);
    if ((request->fence && !removed->sealed && !sandbox_fence(removed, err)) ||
        !sandbox_finish(removed, err))
        return NULL;
    /* The records of a paused sandbox's commands are still those of running ones. */
    if (removed->pause && !removed->left && !sandbox_find(request->id))
        processes_take_up(removed, 0, NULL);
    return nothing();
}

PbPlacement *serve_recall(sandbox *target, const PbRecallRequest *request, GError **err)
{
    const sandbox *known = sandbox_find(request->id);

    if (!known)
        fail(err, CODE_NOT_FOUND, "the node does not hold %s", request->id);
    return known ? pb_copy(known->placement) : NULL;
}

/* Not stored: the scheduler sends it again when the node registers with an older one. */
PbNothing *serve_retime(sandbox *target, const PbRetimeRequest *request, GError **err)
{
    sandbox *known = sandbox_find(request->id);

    if (known)
        known->placement->idle_timeout_seconds = request->idle_timeout_seconds;
    return nothing();
}

PbNothing *serve_hold_timers(sandbox *target, const PbHoldTimersRequest *request, GError **err)
{
    idle_hold(request->held);
    return nothing();
}
