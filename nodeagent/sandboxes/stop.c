#include "nodeagent/sandboxes/stop.h"

#include "common/daemon/log.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/sandboxes/fairness.h"
#include "nodeagent/sandboxes/report.h"
#include "nodeagent/sandboxes/witness.h"

#define STOP_FLUSH_MS 60000
#define WEDGED_MS 15000
#define FENCE_FLUSH_MS 5000

static bool flush(sandbox *self, int64_t patience_ms)
{
    g_auto(fiber_scope) limit = fiber_shield(patience_ms);
    g_autoptr(GError) error = NULL;

    if (guest_flush(self->vm, true, &error))
        return true;
    log_warning("%s did not flush its disk: %s", self->placement->id, error->message);
    return false;
}

bool sandbox_flush(sandbox *self)
{
    return flush(self, STOP_FLUSH_MS);
}

void sandbox_kill_guest(sandbox *self, const char *why)
{
    self->killed_for = why;
    fairness_charge(self);
    vm_kill(self->vm);
    channel_wait_lost(vm_channel(self->vm));
}

bool sandbox_stop_for_good(sandbox *self, GError **err)
{
    if (!sandbox_lock(self, err))
        return false;
    bool ok = !self->vm || (!vm_waits_for_room(self->vm) &&
                            (sandbox_flush(self) || !vm_waits_for_room(self->vm)));

    if (ok && self->vm)
        sandbox_kill_guest(self, "it was over");
    fiber_unlock(&self->busy);
    return ok || fail(err, CODE_RESOURCE_EXHAUSTED, "the node's disk is full");
}

static void check_wedged(void *arg)
{
    g_autoptr(sandbox) self = arg;

    fiber_lock(&self->busy, NULL);
    /* A guest that is only slow at its disk still answers a call that asks for nothing. */
    if (self->vm && !vm_answers(self->vm, guest_ping, WEDGED_MS) && !vm_waits_for_room(self->vm)) {
        log_warning("%s does not answer, and keeps only what it had synced", self->placement->id);
        sandbox_kill_guest(self, "its guest did not answer");
    }
    fiber_unlock(&self->busy);
}

void sandbox_stop_if_wedged(sandbox *self)
{
    fiber_go(check_wedged, sandbox_ref(self));
}

static bool set_disk_aside(sandbox *self, GError **err)
{
    g_autofree char *name = g_strconcat(self->placement->tenant, ".", self->placement->id, NULL);
    g_autofree char *kept = disk_set_aside(self->disk, name, err);

    if (kept) {
        log_warning("%s is fenced; its disk is kept in the state folder as %s", self->placement->id,
                    kept);
        report_fenced(kept);
        witness(self, "fenced", NULL);
    }
    /* Even if the disk has not moved: the scheduler asks again, but this copy must not run on. */
    if (self->vm) {
        flush(self, FENCE_FLUSH_MS);
        vm_kill(self->vm);
    }
    return kept != NULL;
}

bool sandbox_fence(sandbox *self, GError **err)
{
    g_autoptr(sandbox) held = sandbox_ref(self);

    if (!fiber_lock(&self->busy, err))
        return false;
    bool keep = !self->ended && !self->sealed && !self->placement->ephemeral &&
                self->state != PB_SANDBOX_STATE_LOST;
    if (!keep || set_disk_aside(self, err))
        sandbox_end(self);
    fiber_unlock(&self->busy);
    return self->ended;
}
