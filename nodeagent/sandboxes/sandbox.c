#include "nodeagent/sandboxes/sandbox.h"

#include <math.h>

#include "common/base/defaults.h"
#include "common/base/marks.h"
#include "nodeagent/guests/guest.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/fairness.h"
#include "nodeagent/sandboxes/report.h"

static const struct accelerator *accelerator;
static const struct lifecycle *lifecycle;

static GHashTable *table(void)
{
    static GHashTable *by_id;

    if (!by_id)
        by_id = g_hash_table_new(g_str_hash, g_str_equal);
    return by_id;
}

static void clear_sandbox(void *arg)
{
    sandbox *self = arg;

    guest_discard_later((guest){ .disk = self->disk });
    lifecycle->freed(self);
    pb_free(self->network);
    g_clear_pointer(&self->routes, g_hash_table_unref);
    g_free(self->meter);
    g_clear_error(&self->volumes.failure);
    pb_free(self->pause);
    pb_free(self->placement);
}

sandbox *sandbox_ref(sandbox *self)
{
    return g_rc_box_acquire(self);
}

void sandbox_unref(sandbox *self)
{
    g_rc_box_release_full(self, clear_sandbox);
}

void sandboxes_live_by(const struct lifecycle *rules)
{
    lifecycle = rules;
}

sandbox *sandbox_add(const PbPlacement *placement, PbSandboxState state)
{
    sandbox *self = g_rc_box_new0(sandbox);

    self->placement = pb_copy(placement);
    /* The placement is stored, and these may hold secrets. */
    g_clear_pointer(&self->placement->saved, pb_free);
    g_clear_pointer(&self->placement->network, pb_free);
    self->state = state;
    g_hash_table_insert(table(), self->placement->id, self);
    return self;
}

/* Its CPUs and memory count against the node from before its guest starts until that is killed. */
void sandbox_reserve(sandbox *self, bool reserved)
{
    if (reserved != self->reserved)
        (reserved ? capacity_take : capacity_return)(self->placement->settings);
    self->reserved = reserved;
}

sandbox *sandbox_find(const char *id)
{
    return g_hash_table_lookup(table(), id);
}

GList *sandboxes_list(void)
{
    return g_hash_table_get_values(table());
}

void sandboxes_use(const struct accelerator *chosen)
{
    accelerator = chosen;
}

const struct accelerator *sandboxes_accelerator(void)
{
    return accelerator;
}

void sandbox_end(sandbox *self)
{
    if (self->ended)
        return;
    self->ended = true;
    if (self->vm) {
        fairness_charge(self);
        vm_kill(self->vm);
    }
    sandbox_reserve(self, false);
    lifecycle->ended(self);
    report_sandbox(self->placement, self->state, true);
    g_hash_table_remove(table(), self->placement->id);
    sandbox_unref(self);
}

void sandbox_set_state(sandbox *self, PbSandboxState state)
{
    self->state = state;
    if (!self->ended)
        report_sandbox(self->placement, state, false);
}

void sandbox_rest(sandbox *self)
{
    PbSandboxState state = self->pause ? PB_SANDBOX_STATE_PAUSED : PB_SANDBOX_STATE_STOPPED;

    if (self->dozing)
        return;
    sandbox_reserve(self, false);
    if (state != self->state)
        sandbox_set_state(self, state);
}

bool sandbox_check_alive(const sandbox *self, GError **err)
{
    return !self->ended ||
           fail(err, CODE_ABORTED, "the sandbox %s was destroyed", self->placement->id);
}

struct size_class sandbox_class(const struct template *template, const PbSettings *settings)
{
    return (struct size_class){
        .shape = { template, accelerator->kvm, (uint32_t)ceil(settings->cpus),
                   settings->memory_mib },
        /* The usual size needs no growing, and two images cover all the others. */
        .disk_mib = settings->disk_mib >= DEFAULT_DISK_MIB ? DEFAULT_DISK_MIB : DISK_MIB_MIN,
    };
}

void sandbox_rouse(sandbox *self)
{
    int64_t used_ms = self->used_ms;

    if (self->dozing)
        lifecycle->run(self, NULL);
    self->used_ms = used_ms;
}

bool sandbox_check_here(const sandbox *self, bool ok, GError **err)
{
    if (!self || !self->sealed || !(self->left || self->ended))
        return ok;
    g_clear_error(err);
    return fail(err, CODE_UNAVAILABLE, ASLEEP "%s has just left this node; try again",
                self->placement->id);
}

static bool check_usable(const sandbox *self, GError **err)
{
    const char *id = self->placement->id;

    if (self->state == PB_SANDBOX_STATE_LOST)
        return fail(err, CODE_DATA_LOSS,
                    "the disk of %s is gone from its node; destroy the sandbox", id);
    return sandbox_check_here(self, true, err) && sandbox_check_alive(self, err);
}

bool sandbox_lock(sandbox *self, GError **err)
{
    /* If its guest has just ended, the watcher clears that away first. */
    while (self->busy.held || (self->vm && channel_is_lost(vm_channel(self->vm))))
        if (!waitq_wait(&self->busy.released, err))
            return false;
    return check_usable(self, err) && fiber_lock(&self->busy, NULL);
}

bool sandbox_lock_running(sandbox *self, GError **err)
{
    if (!sandbox_lock(self, err))
        return false;
    if (self->volumes.closing)
        fail(err, CODE_ABORTED, "the sandbox %s is over", self->placement->id);
    else if (lifecycle->run(self, err))
        return true;
    fiber_unlock(&self->busy);
    return false;
}

bool sandbox_wake(sandbox *self, GError **err)
{
    if (!sandbox_lock_running(self, err))
        return false;
    fiber_unlock(&self->busy);
    return true;
}
