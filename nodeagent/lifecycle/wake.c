#include "nodeagent/lifecycle/wake.h"

#include "common/base/marks.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/lifecycle/lifecycle.h"
#include "nodeagent/lifecycle/pause.h"
#include "nodeagent/processes/carry.h"
#include "nodeagent/processes/detached.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/fairness.h"
#include "nodeagent/sandboxes/report.h"
#include "nodeagent/sandboxes/witness.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/volumes/attach.h"

static bool restore(sandbox *self, const PbSavedStart *from, const PbVolumeStarts *volumes,
                    GError **err)
{
    g_autoptr(PbPlacement) placement = pb_copy(self->placement);
    PbPlacement restoring = *placement;
    guest fresh;

    restoring.saved = (PbSavedStart *)from;
    if (!snapshot_restore(&restoring, fairness_first_weight(self), &fresh, err))
        return false;
    if ((fresh.vm && !vm_limit_cpu(fresh.vm, placement->settings->cpus, err)) ||
        !volumes_attach(placement, volumes, fresh, err) || !sandbox_check_alive(self, err) ||
        (sandbox_is_kept(self) && !disk_assign(fresh.disk, placement, err)) ||
        !sandbox_check_alive(self, err)) {
        guest_discard_later(fresh);
        return false;
    }
    pause_release(self);
    g_clear_pointer(&self->pause, pb_free);
    guest_discard_later((guest){ .disk = self->disk });
    self->disk = fresh.disk;
    self->claimed = self->held = fresh.vm != NULL;
    if (fresh.vm)
        sandbox_take_guest(self, fresh.vm);
    return true;
}

static int64_t age_ms(const PbSavedState *state)
{
    return MAX(g_get_real_time() - state->taken_us, 0) / 1000;
}

bool wake_from(sandbox *self, const PbSavedStart *from, bool has_ledger, GError **err)
{
    g_autoptr(PbVolumeStarts) volumes = NULL;
    PbSavedStart start = *from;

    return volumes_open(self->placement, &start, &volumes, err) &&
           (has_ledger || carry_unpack(self, &start, err)) && restore(self, &start, volumes, err) &&
           processes_take_up(self, age_ms(from->state), err);
}

static bool fail_asleep(const sandbox *self, const GError *cause, GError **err)
{
    /* So that the scheduler knows of the pause when it is asked. */
    reports_settle();
    return fail(err, cause ? error_code(cause) : CODE_UNAVAILABLE, ASLEEP "%s was not woken: %s",
                self->placement->id, cause ? cause->message : "it has just been paused; try again");
}

bool wake_here(sandbox *self, GError **err)
{
    /* A caller who gives up must not leave the work to be done all over again. */
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);
    g_autoptr(PbSavedState) state = pb_copy(self->pause);
    PbSavedStart from = PB_INIT(SavedStart);
    g_autoptr(GError) error = NULL;

    if (self->sealed || !(self->dozing || capacity_check(self->placement->settings, &error)))
        return fail_asleep(self, error, err);
    from.state = state;
    sandbox_reserve(self, true);
    if (!restore(self, &from, NULL, &error)) {
        /* The scheduler may then find it another node. */
        if (self->dozing && !self->ended)
            pause_from_doze(self, "it was idle, and could not be woken");
        sandbox_reserve(self, false);
        return fail_asleep(self, error, err);
    }
    if (self->dozing) {
        self->dozing = false;
        return true;
    }
    witness(self, "resumed", NULL);
    sandbox_set_state(self, PB_SANDBOX_STATE_RUNNING);
    return processes_take_up(self, age_ms(state), err);
}
