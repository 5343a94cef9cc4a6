#include "nodeagent/lifecycle/pause.h"

#include <unistd.h>

#include "common/daemon/log.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/host/files.h"
#include "nodeagent/lifecycle/lifecycle.h"
#include "nodeagent/processes/carry.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/report.h"
#include "nodeagent/sandboxes/stop.h"
#include "nodeagent/sandboxes/witness.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/snapshots/state.h"
#include "nodeagent/storage/drives.h"
#include "nodeagent/storage/records.h"
#include "nodeagent/vault/vault.h"
#include "nodeagent/volumes/save.h"

#define UNDO_MS 60000
#define CLAIM_MS 15000

static bool put_record(void *record, GError **err)
{
    return records_put_disk(record, err);
}

/* From here on a restart finds it paused, unless its guest is still there. */
static bool record_pause(sandbox *self, const PbSavedState *state, bool sealed, GError **err)
{
    g_autoptr(PbPlacement) placement = pb_copy(self->placement);
    PbDiskRecord record = PB_INIT(DiskRecord);

    record.id = self->disk->id;
    record.placement = placement;
    record.pause = (PbSavedState *)state;
    record.sealed = sealed;
    record.dozing = self->dozing;
    if (!fiber_offload(put_record, &record, err))
        return false;
    pb_free(self->pause);
    self->pause = pb_copy(state);
    self->sealed = sealed;
    return true;
}

static void release_hold(void *arg)
{
    g_autofree char *owner = arg;

    vault_release(owner);
}

/* The hold is in the name of its disk, which no later pause shares. */
void pause_release(const sandbox *self)
{
    if (self->pause)
        fiber_go(release_hold, g_strdup(self->disk->id));
}

static bool remove_files(void *arg, GError **err)
{
    const disk *emptied = arg;

    unlink(emptied->path);
    remove_matching(DRIVES_DIR "/%s", emptied->id);
    return true;
}

void pause_empty_disk(const sandbox *self)
{
    if (self->sealed && !self->vm)
        fiber_offload(remove_files, self->disk, NULL);
}

/* A guest that does not answer is still saved, unless it might come back without its hardening. */
static bool try_to_claim(sandbox *self, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CLAIM_MS);
    bool needed = self->placement->settings->hardened;

    return sandbox_finish_claim(self, needed ? err : NULL) || !needed;
}

static PbSavedState *capture(sandbox *self, bool disk_only, bool for_good, GError **err)
{
    if (self->vm && !disk_only && !try_to_claim(self, err))
        return NULL;
    return snapshot_capture(
        &(struct capture_order){
            { self->vm, self->disk }, self->placement->template_digest, disk_only, for_good },
        err);
}

static void go_on(sandbox *self)
{
    g_auto(fiber_scope) patient = fiber_shield(UNDO_MS);

    if (self->vm)
        snapshot_go_on(self->vm, NULL);
}

static void announce(sandbox *self, const char *why)
{
    log_info("%s is paused: %s", self->placement->id, why);
    witness(self, "paused", why);
}

static void put_to_sleep(sandbox *self, const char *why)
{
    if (self->vm) {
        g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

        self->pauses++;
        sandbox_kill_guest(self, NULL);
        if (!self->dozing)
            announce(self, why);
    }
    sandbox_rest(self);
}

bool sandbox_pause(sandbox *self, const char *why, GError **err)
{
    g_autoptr(PbSavedState) state = capture(self, false, true, err);

    if (!state)
        return false;
    if (!vault_hold(self->disk->id, state->digest, err) || !record_pause(self, state, false, err)) {
        vault_release(self->disk->id);
        go_on(self);
        return false;
    }
    put_to_sleep(self, why);
    if (self->ended)
        pause_release(self);
    return true;
}

bool sandbox_doze(sandbox *self, GError **err)
{
    self->dozing = true;
    self->dozing = sandbox_pause(self, NULL, err);
    return self->dozing;
}

void pause_from_doze(sandbox *self, const char *why)
{
    g_autoptr(PbSavedState) state = pb_copy(self->pause);

    self->dozing = false;
    /* If this fails, a restart only finds it dozing still. */
    record_pause(self, state, false, NULL);
    announce(self, why);
    sandbox_rest(self);
}

/* The state with its sandbox's commands, and stored if that is asked. */
static PbSavedState *complete(const sandbox *self, const PbSavedState *bare,
                              const GPtrArray *running, const PbSaveRequest *request, GError **err)
{
    g_autoptr(PbSavedManifest) manifest = state_open(bare, request->keys, err);

    if (!manifest)
        return NULL;
    bool drops_memory = request->disk_only && manifest->memory;
    if (drops_memory)
        g_clear_pointer(&manifest->memory, pb_free);
    if (!(request->seal ? carry_pack_all(self, manifest, err)
                        : carry_pack_running(running, manifest, err)))
        return NULL;
    g_autoptr(PbSavedState) state =
        drops_memory || manifest->n_ledger ? state_keep(manifest, NULL, err) : pb_copy(bare);

    if (!state || (request->store && !snapshot_store(state, request->keys, err)))
        return NULL;
    state->added_bytes = MIN(bare->added_bytes, state->bytes);
    state->unflushed = bare->unflushed;
    return g_steal_pointer(&state);
}

static bool fail_woken(const sandbox *self, GError **err)
{
    reports_settle();
    return fail(err, CODE_ABORTED, "%s is in use again", self->placement->id);
}

static bool seal(sandbox *self, const PbSavedState *state, const char *why, GError **err)
{
    if (!sandbox_check_alive(self, err) || !volumes_save_pause(self, state, err) ||
        !record_pause(self, state, true, err))
        return false;
    put_to_sleep(self, why);
    pause_release(self);
    pause_empty_disk(self);
    return true;
}

/* Without `busy`, so that a slow store keeps nobody from waking it. */
static PbSavedState *save_paused(sandbox *self, const PbSaveRequest *request, GError **err)
{
    g_autoptr(PbSavedState) bare = pb_copy(self->pause);

    if (self->sealed && request->seal)
        return snapshot_store(bare, request->keys, err) ? g_steal_pointer(&bare) : NULL;
    g_autoptr(GPtrArray) running = carry_list_running(self, err);
    g_autoptr(PbSavedState) state = running ? complete(self, bare, running, request, err) : NULL;

    if (!state || !request->seal)
        return g_steal_pointer(&state);
    if (!fiber_lock(&self->busy, err))
        return NULL;
    bool same = self->pause && self->pause->taken_us == bare->taken_us;
    bool ok = same && (self->sealed || seal(self, state, NULL, err));
    fiber_unlock(&self->busy);
    if (!same)
        fail_woken(self, err);
    return ok ? pb_copy(self->pause) : NULL;
}

/* One that is to be sealed stands still until it is stored, so a failure leaves it whole. */
static PbSavedState *pause_and_seal(sandbox *self, const PbSaveRequest *request, GError **err)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbSavedState) bare = capture(self, false, true, &error);

    if (!bare && request->or_disks)
        bare = capture(self, true, true, err);
    else if (!bare)
        fail_with(err, error);
    if (!bare)
        return NULL;
    g_autoptr(PbSavedState) state = complete(self, bare, NULL, request, err);

    self->moving = request->moving;
    if (state && seal(self, state, request->moving ? "it is being moved" : "it was asked for", err))
        return g_steal_pointer(&state);
    self->moving = false;
    go_on(self);
    return NULL;
}

static PbSavedState *save_awake(sandbox *self, const PbSaveRequest *request, GError **err)
{
    g_autoptr(GPtrArray) running = NULL;
    g_autoptr(PbSavedState) bare = NULL;

    if (request->seal) {
        PbSavedState *state = pause_and_seal(self, request, err);

        fiber_unlock(&self->busy);
        return state;
    }
    if ((running = carry_list_running(self, err)))
        bare = capture(self, request->disk_only, false, err);
    fiber_unlock(&self->busy);
    return bare ? complete(self, bare, running, request, err) : NULL;
}

static sandbox *find_placed(const char *id, uint64_t epoch, GError **err)
{
    sandbox *known = sandbox_find(id);

    if (known && known->placement->epoch == epoch)
        return sandbox_ref(known);
    fail(err, CODE_NOT_FOUND, "the sandbox %s is not on the node %s", id, node_name);
    return NULL;
}

PbSavedState *serve_save(sandbox *target, const PbSaveRequest *request, GError **err)
{
    g_autoptr(sandbox) self = find_placed(request->id, request->epoch, err);

    if (!self || !sandbox_lock(self, err))
        return NULL;
    sandbox_rouse(self);
    if (!self->pause && !(request->unless_running && self->vm))
        return save_awake(self, request, err);
    fiber_unlock(&self->busy);
    if (self->pause)
        return save_paused(self, request, err);
    fail_woken(self, err);
    return NULL;
}

PbNothing *serve_wake(sandbox *target, const PbWakeRequest *request, GError **err)
{
    g_autoptr(sandbox) self = find_placed(request->id, request->epoch, err);

    if (!self || !sandbox_wake(self, err))
        return NULL;
    self->used_ms = now_ms();
    reports_settle();
    return pb_copy(&(PbNothing)PB_INIT(Nothing));
}
