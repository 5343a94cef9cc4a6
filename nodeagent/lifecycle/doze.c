#include "nodeagent/lifecycle/doze.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "common/base/defaults.h"
#include "common/base/fd.h"
#include "common/base/machine_kind.h"
#include "common/base/resident.h"
#include "common/daemon/log.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/machine.h"
#include "nodeagent/guests/note.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/lifecycle/lifecycle.h"
#include "nodeagent/lifecycle/pause.h"
#include "nodeagent/storage/drives.h"
#include "nodeagent/vault/vault.h"
#include "nodeagent/volumes/save.h"

/* One with more to save waits longer in proportion, since it also takes longer to wake. */
#define LIGHT_BYTES (64 << 20)
/* A failure is seldom over soon, and may have cost a whole capture. */
#define WAITS_AFTER_FAILURE 10

static int64_t after_ms;

void doze_after(uint64_t seconds)
{
    after_ms = (int64_t)MIN(seconds, INT32_MAX) * 1000;
}

/* No less than a capture would copy: QEMU's own pages, and the top of each drive. */
static int64_t weight_of(const sandbox *one)
{
    scoped_fd int memory = resident_open(vm_pid(one->vm));
    int64_t weight = (int64_t)resident_read(memory).own;

    for (unsigned number = 0; number <= one->placement->settings->n_volumes; number++) {
        g_autofree char *drive = drive_path(one->disk->id, number);
        struct stat top;

        if (stat(drive, &top) == 0)
            weight += top.st_blocks * DEV_BSIZE;
    }
    return weight;
}

/* A volume's writer is left alone, or each of its periodic saves would wake it. */
static bool is_unused(const sandbox *one)
{
    return one->vm && !one->ended && !one->pause && !one->busy.held && !one->commands &&
           !one->detached && !one->placement->ephemeral && !volumes_are_held(one->placement) &&
           !channel_is_lost(vm_channel(one->vm));
}

/* A guest outlives an upgrade of QEMU and a change of the node's settings. Its memory does not. */
static bool check_wakeable(const sandbox *one, GError **err)
{
    const PbSavedMemory *memory = vm_note(one->vm)->memory;

    return (memory &&
            machine_can_load(machine_kind(sandboxes_accelerator()->kvm), memory->machine, NULL)) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "the node has changed, and could not load its memory");
}

/* Its copy must leave room for a new sandbox, or to doze would turn others away. */
static bool doze(sandbox *one, GError **err)
{
    return check_wakeable(one, err) &&
           vault_make_room(weight_of(one) + ((uint64_t)DEFAULT_DISK_MIB << 20), err) &&
           sandbox_finish_claim(one, err) && sandbox_doze(one, err);
}

static bool try_doze(sandbox *one, GError **err)
{
    int64_t used_ms = one->used_ms;
    bool ok = true;

    /* Asked without the lock, so that a guest that is slow to answer holds up no caller. */
    if (!is_unused(one) || now_ms() - used_ms < after_ms * MAX(weight_of(one) / LIGHT_BYTES, 1) ||
        !guest_is_vacant(one->vm))
        return true;
    /* One at a time: there is no hurry, and other guests need the cores. */
    static struct fiber_lock turn;
    fiber_lock(&turn, NULL);
    if (is_unused(one) && one->used_ms == used_ms && fiber_lock(&one->busy, NULL)) {
        ok = doze(one, err);
        fiber_unlock(&one->busy);
    }
    fiber_unlock(&turn);
    return ok;
}

static void try_and_put_off(void *arg)
{
    g_autoptr(sandbox) one = arg;
    g_autoptr(GError) error = NULL;
    bool ok = try_doze(one, &error);

    if (!ok && !one->ended)
        log_warning("%s stays awake: %s", one->placement->id, error->message);
    one->doze_try_ms = now_ms() + after_ms * (ok ? 1 : WAITS_AFTER_FAILURE);
}

void doze_if_due(sandbox *one, int64_t unused_ms)
{
    if (!after_ms || unused_ms < after_ms || now_ms() < one->doze_try_ms || !is_unused(one))
        return;
    one->doze_try_ms = INT64_MAX;
    fiber_go(try_and_put_off, sandbox_ref(one));
}
