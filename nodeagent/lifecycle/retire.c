#include "nodeagent/lifecycle/retire.h"

#include "common/daemon/log.h"
#include "nodeagent/lifecycle/pause.h"
#include "nodeagent/sandboxes/stop.h"

#define NOT_PAUSED "could not be paused"
#define FILES_ONLY "is stopped, and keeps only its files"

static void warn_not_paused(const sandbox *self, const char *outcome, const GError *cause)
{
    log_warning("%s " NOT_PAUSED ", so it %s: %s", self->placement->id, outcome, cause->message);
}

void sandbox_shut_down(sandbox *self)
{
    g_autoptr(GError) error = NULL;

    if (!sandbox_lock(self, NULL))
        return;
    if (self->dozing)
        pause_from_doze(self, "its node was shut down");
    if (self->vm && !sandbox_pause(self, "its node was shut down", &error) && !self->ended) {
        warn_not_paused(self, FILES_ONLY, error);
        sandbox_flush(self);
        sandbox_kill_guest(self, "its node was shut down, and it " NOT_PAUSED);
    }
    fiber_unlock(&self->busy);
}

void sandbox_retire_idle(sandbox *self)
{
    g_autoptr(GError) error = NULL;

    if (!sandbox_lock(self, NULL))
        return;
    if (self->dozing)
        pause_from_doze(self, "it was idle");
    if (self->vm && !vm_waits_for_room(self->vm) && !sandbox_pause(self, "it was idle", &error) &&
        !self->ended) {
        /* Any other failure may pass, and is no reason to lose its processes. */
        bool hopeless = error_code(error) == CODE_FAILED_PRECONDITION;

        warn_not_paused(self, hopeless ? FILES_ONLY : "runs on for now", error);
        if (hopeless && (sandbox_flush(self) || !vm_waits_for_room(self->vm)))
            sandbox_kill_guest(self, "it was idle, and " NOT_PAUSED);
    }
    self->used_ms = now_ms();
    fiber_unlock(&self->busy);
}
