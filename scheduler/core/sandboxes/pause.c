#include "scheduler/core/sandboxes/pause.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/move.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/view.h"
#include "scheduler/core/store/ledger.h"

bool handle_pause_sandbox(core *c, call *from, const PbPauseSandboxRequest *request, GError **err)
{
    struct sandbox *sandbox = NULL;

    if (!lifecycle_find_settled(c, from, request->sandbox, &sandbox, err))
        return false;
    if (sandbox && sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "sandbox %s ends with its command, so it cannot be paused; give a sandbox a "
                    "name to keep it",
                    sandbox->id);
    return !sandbox || ((sandbox_is_parked(sandbox) || stored_check(c, from->tenant, NULL, err)) &&
                        move_pause(c, from, sandbox, err));
}

bool handle_resume_sandbox(core *c, call *from, const PbResumeSandboxRequest *request, GError **err)
{
    struct sandbox *sandbox = NULL;

    return lifecycle_find_settled(c, from, request->sandbox, &sandbox, err) &&
           (!sandbox || move_resume(c, from, sandbox, request->disk_only, err));
}

static bool only_store_has(const struct sandbox *sandbox)
{
    return sandbox_is_away(sandbox) || (sandbox_is_parked(sandbox) && !sandbox->node->link);
}

bool pause_find_held(core *c, call *from, const char *target, struct sandbox **found, GError **err)
{
    struct sandbox *sandbox = NULL;

    if (!lifecycle_find_settled(c, from, target, &sandbox, err))
        return false;
    if (!sandbox)
        return true;
    if (!rest_check_told(sandbox, err))
        return false;
    if (only_store_has(sandbox))
        return move_wake(c, from, sandbox, err);
    if (!sandbox->node->link)
        return fail_unreachable(sandbox, err);
    if (sandbox->state == PB_SANDBOX_STATE_STARTING)
        return call_wait(&c->later, from);
    *found = sandbox;
    return true;
}

static bool lacks_room(core *c, const struct sandbox *sandbox)
{
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    struct origin from = { sandbox->rest->state, .holder = sandbox->node };
    g_autoptr(GError) error = NULL;
    struct node *emptiest;

    return !placement_fits(c, sandbox->tenant, settings, sandbox->digest, &from) &&
           !placement_choose(c, sandbox->tenant, settings, sandbox->digest, &from, NULL, &emptiest,
                             &error) &&
           error_code(error) == CODE_RESOURCE_EXHAUSTED;
}

static bool may_wait(const core *c, const call *from)
{
    const PbAcquireRequest *request = from->request;

    return c->now_ms <
           MIN(from->first_ms + (int64_t)(request->wait_seconds * 1000), from->deadline_ms);
}

bool pause_route(core *c, call *from, struct sandbox *sandbox, GError **err)
{
    const PbAcquireRequest *request = from->request;
    bool parked = sandbox_is_parked(sandbox);

    /* Only a Run may create, and it always needs the guest. */
    if (!request->create && !rest_check_told(sandbox, err))
        return false;
    if (only_store_has(sandbox) || (parked && (request->wake || request->create)))
        return may_wait(c, from) && lacks_room(c, sandbox) ? call_wait(&c->later, from)
                                                           : move_wake(c, from, sandbox, err);
    if (!sandbox->node->link)
        return fail_unreachable(sandbox, err);
    if (sandbox_is_arriving(sandbox))
        return call_wait(&c->later, from);
    if (request->wake && sandbox->state == PB_SANDBOX_STATE_PAUSED)
        return move_wake(c, from, sandbox, err);
    return reply_with_sandbox(c, from, sandbox, false);
}
