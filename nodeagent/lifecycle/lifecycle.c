#include "nodeagent/lifecycle/lifecycle.h"

#include "common/daemon/log.h"
#include "nodeagent/egress/decisions.h"
#include "nodeagent/egress/egress.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/guests/pool.h"
#include "nodeagent/lifecycle/pause.h"
#include "nodeagent/lifecycle/wake.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/fairness.h"
#include "nodeagent/sandboxes/meter.h"
#include "nodeagent/sandboxes/stop.h"
#include "nodeagent/sandboxes/witness.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/volumes/attach.h"
#include "nodeagent/volumes/save.h"

/* The API server, or its client, may die between creating an ephemeral sandbox and using it. */
#define ATTACH_WAIT_MS 10000

static sandbox *add(const PbPlacement *placement, PbSandboxState state)
{
    sandbox *self = sandbox_add(placement, state);

    egress_take(self, placement->network ? pb_copy(placement->network) : NULL);
    return self;
}

static void end_if_never_attached(sandbox *self)
{
    g_auto(fiber_scope) limit = fiber_limit(ATTACH_WAIT_MS);

    channel_wait_lost(vm_channel(self->vm));
    if (!self->attached)
        sandbox_finish_later(self);
}

/* Whatever ends a guest closes its channel: a kill, a crash, a power-off or a broken rule. */
static void watch(void *arg)
{
    g_autoptr(sandbox) self = arg;

    if (self->placement->ephemeral)
        end_if_never_attached(self);
    channel_wait_lost(vm_channel(self->vm));
    fiber_lock(&self->busy, NULL);
    if (!self->ended && !self->pause && !self->volumes.closing) {
        log_info("%s stopped", self->placement->id);
        witness(self, "stopped",
                self->killed_for ?: "its guest powered off, crashed or broke a rule");
    }
    self->killed_for = NULL;
    self->held = false;
    sandbox_rest(self);
    egress_detach(self);
    vm_stop(g_steal_pointer(&self->vm));
    pause_empty_disk(self);
    fiber_unlock(&self->busy);
}

void sandbox_take_guest(sandbox *self, vm *running)
{
    self->vm = running;
    egress_attach(self);
    meter_begin(self);
    /* It may end before a review sees it. */
    fairness_charge(self);
    self->used_ms = now_ms();
    sandbox_reserve(self, true);
    fiber_go(watch, sandbox_ref(self));
}

void sandbox_adopt(const PbDiskRecord *record, disk *found, vm *running)
{
    bool whole = g_file_test(found->path, G_FILE_TEST_EXISTS);
    PbSandboxState without_guest = whole ? PB_SANDBOX_STATE_STOPPED : PB_SANDBOX_STATE_LOST;
    sandbox *self = add(record->placement, running ? PB_SANDBOX_STATE_RUNNING : without_guest);

    self->disk = found;
    egress_await(self);
    if (running) {
        vm_waive_since(running, 0);
        sandbox_take_guest(self, running);
    } else if (record->pause) {
        self->state = record->dozing ? PB_SANDBOX_STATE_RUNNING : PB_SANDBOX_STATE_PAUSED;
        self->dozing = record->dozing;
        self->used_ms = now_ms();
        sandbox_reserve(self, self->dozing);
        self->pause = pb_copy(record->pause);
        self->sealed = record->sealed;
        pause_empty_disk(self);
    }
}

bool sandbox_is_kept(const sandbox *self)
{
    return !self->placement->ephemeral || volumes_are_held(self->placement);
}

static bool class_of(const sandbox *self, struct size_class *class, GError **err)
{
    const struct template *template = catalog_find(self->placement->template_digest, err);

    *class = sandbox_class(template, self->placement->settings);
    class->shape.weight = fairness_first_weight(self);
    return template != NULL;
}

static bool claim(sandbox *self, vm *target, const struct template *template, bool used_disk,
                  GError **err)
{
    self->claimed = guest_claim(target, template, self->placement, used_disk, err) &&
                    (!used_disk || volumes_remount(self->placement, target, err)) &&
                    vm_limit_cpu(target, self->placement->settings->cpus, err);
    return self->claimed;
}

static bool start(sandbox *self, GError **err)
{
    const PbPlacement *placement = self->placement;
    uint32_t disk_mib = placement->settings->disk_mib;
    struct size_class class;
    g_autoptr(PbVolumeStarts) volumes = NULL;
    guest fresh;

    if (!class_of(self, &class, err) || !volumes_open(placement, NULL, &volumes, err) ||
        !pool_take(&class, &fresh, err))
        return false;
    if ((disk_mib != class.disk_mib && !vm_grow_disk(fresh.vm, disk_mib, err)) ||
        !claim(self, fresh.vm, class.shape.template, false, err) ||
        !volumes_attach(placement, volumes, fresh, err) ||
        (sandbox_is_kept(self) && !disk_assign(fresh.disk, placement, err)) ||
        !sandbox_check_alive(self, err)) {
        guest_discard_later(fresh);
        return false;
    }
    self->disk = fresh.disk;
    sandbox_take_guest(self, fresh.vm);
    return true;
}

/* Its old memory is gone, and a memory image fits only the disk that it was taken with. */
static bool boot(sandbox *self, const struct size_class *class, GError **err)
{
    /* A caller who gives up must not leave the disk to be recovered all over again. */
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);
    g_autoptr(vm) booted = vm_start(&class->shape, VM_BOOTED, NULL, self->disk, err);

    if (!booted || !claim(self, booted, class->shape.template, true, err))
        return fail_within(
            err, "the sandbox %s did not boot from its disk, which is kept: ", self->placement->id);
    if (!sandbox_check_alive(self, err))
        return false;
    sandbox_take_guest(self, g_steal_pointer(&booted));
    if (self->state != PB_SANDBOX_STATE_STARTING)
        sandbox_set_state(self, PB_SANDBOX_STATE_RUNNING);
    return true;
}

bool sandbox_finish_claim(sandbox *self, GError **err)
{
    if (self->claimed)
        return true;
    const struct template *template = catalog_find(self->placement->template_digest, err);

    return template && claim(self, self->vm, template, true, err);
}

static bool make_running(sandbox *self, GError **err)
{
    struct size_class class;

    if (self->pause && !wake_here(self, err))
        return false;
    if (self->vm)
        return sandbox_finish_claim(self, err);
    if (!class_of(self, &class, err))
        return false;
    if (!self->reserved && !capacity_check(self->placement->settings, err))
        return fail_within(err, "the stopped sandbox %s cannot start: ", self->placement->id);
    sandbox_reserve(self, true);
    bool ok = boot(self, &class, err);
    sandbox_reserve(self, ok);
    if (ok)
        witness(self, "booted", NULL);
    return ok;
}

/* No process of a restored guest runs before it has today's network policy. */
static bool let_run(sandbox *self, GError **err)
{
    if (!egress_settle(self, err) || (self->held && !snapshot_go_on(self->vm, err)))
        return false;
    self->held = false;
    return true;
}

static bool run(sandbox *self, GError **err)
{
    return make_running(self, err) && let_run(self, err);
}

/* A placement that arrives twice gets the first one's outcome. */
static bool place_again(sandbox *known, const PbPlacement *placement, GError **err)
{
    g_autoptr(sandbox) self = sandbox_ref(known);

    if (placement->epoch != self->placement->epoch)
        return fail(err, CODE_FAILED_PRECONDITION, "the node holds a later placement of %s",
                    placement->id);
    if (!fiber_lock(&self->busy, err))
        return false;
    fiber_unlock(&self->busy);
    return sandbox_check_alive(self, err);
}

static bool is_sealed_in(const sandbox *known, const PbSavedStart *from)
{
    return known && known->sealed && !known->left && from && from->continues &&
           g_str_equal(known->pause->digest, from->state->digest);
}

bool sandbox_place(const PbPlacement *placement, GError **err)
{
    sandbox *known = sandbox_find(placement->id);
    bool has_ledger = is_sealed_in(known, placement->saved);

    if (known && known->placement->epoch >= placement->epoch)
        return place_again(known, placement, err);
    /* A copy that was given up for lost has run on since the state that replaces it. */
    if (known && placement->saved && !known->sealed)
        return sandbox_fence(known, err) && sandbox_place(placement, err);
    if (known)
        sandbox_end(known);
    if (!capacity_check(placement->settings, err) || !capacity_check_disk(placement->settings, err))
        return false;
    g_autoptr(sandbox) self = sandbox_ref(add(placement, PB_SANDBOX_STATE_STARTING));

    sandbox_reserve(self, true);
    fiber_lock(&self->busy, NULL);
    bool ok = (placement->saved
                   ? wake_from(self, placement->saved, has_ledger, err) && make_running(self, err)
                   : start(self, err)) &&
              let_run(self, err);
    fiber_unlock(&self->busy);
    log_info("%s %s for the tenant %s", placement->id, ok ? "started" : "did not start",
             placement->tenant);
    /* The answer says the same, but it is lost if the leader has changed meanwhile. */
    if (ok)
        sandbox_set_state(self, PB_SANDBOX_STATE_RUNNING);
    else
        sandbox_end(self);
    return ok;
}

static void ended(sandbox *self)
{
    pause_release(self);
    decisions_expect_late(self->placement);
}

static void freed(sandbox *self)
{
    egress_free(self->egress);
    decisions_free(self->decisions);
}

const struct lifecycle node_lifecycle = { run, ended, freed };
