#include "nodeagent/volumes/save.h"

#include <sys/stat.h>

#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/stop.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/storage/drives.h"

#define SAVE_EVERY_MS 60000
#define SCHEDULER_MS 30000
#define RETRY_MS 1000
/* A file's time may lag the clock by a tick. */
#define FILE_TIME_LAG_US 20000

static struct metric saves = { METRIC_COUNTER,
                               "paddock_node_volume_saves_total",
                               "Tries at saving a sandbox's volumes.",
                               { "outcome" } };

bool volumes_are_held(const PbPlacement *placement)
{
    for (size_t i = 0; i < placement->settings->n_volumes; i++)
        if (!placement->settings->volumes[i]->private_copy)
            return true;
    return false;
}

static void *ask(enum method_id method, const PbVolumeCommit *commit, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(SCHEDULER_MS);

    return scheduler_ask(method, commit, err);
}

/* With `busy` held. They come from the pause, unless that is NULL. */
static bool capture(sandbox *self, const PbSavedState *pause, GPtrArray *changes, GError **err)
{
    const PbSettings *settings = self->placement->settings;

    for (unsigned number = 1; number <= settings->n_volumes; number++) {
        PbVolumeChange change = PB_INIT(VolumeChange);

        if (settings->volumes[number - 1]->private_copy)
            continue;
        g_autoptr(PbSavedState) state = change.state =
            pause ? snapshot_take_drive(pause, number, err)
                  : snapshot_capture_drive((guest){ self->vm, self->disk }, number, err);
        if (!state)
            return false;
        change.name = settings->volumes[number - 1]->name;
        g_ptr_array_add(changes, pb_copy(&change));
    }
    self->volumes.captures++;
    return true;
}

static bool store_and_commit(sandbox *self, PbVolumeCommit commit, const GPtrArray *changes,
                             const PbSavedKeys *keys, GError **err)
{
    unsigned serial = self->volumes.captures;

    commit.changes = (PbVolumeChange **)changes->pdata;
    commit.n_changes = changes->len;
    for (size_t i = 0; i < commit.n_changes; i++)
        if (!snapshot_store(commit.changes[i]->state, keys, err))
            return false;
    /* A pause has overtaken this save, or another placement has taken its place. */
    if (serial < self->volumes.captures || self->ended)
        return self->sealed || fail(err, CODE_ABORTED, "it was being paused or ended");
    g_autoptr(PbNothing) reply = ask(METHOD_COMMIT_VOLUMES, &commit, err);
    return reply != NULL;
}

static PbVolumeCommit commit_of(const sandbox *self, bool last)
{
    PbVolumeCommit commit = PB_INIT(VolumeCommit);

    commit.id = self->placement->id;
    commit.epoch = self->placement->epoch;
    commit.last = last;
    return commit;
}

static bool check_permit(const PbCommitPermit *permit, GError **err)
{
    return permit->keys ||
           fail(err, CODE_FAILED_PRECONDITION, "it no longer holds its volumes on this node");
}

bool volumes_save_pause(sandbox *self, const PbSavedState *pause, GError **err)
{
    if (!volumes_are_held(self->placement))
        return true;
    PbVolumeCommit commit = commit_of(self, false);
    g_autoptr(PbCommitPermit) permit = ask(METHOD_PREPARE_COMMIT, &commit, err);
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(pb_free);

    return permit && check_permit(permit, err) && capture(self, pause, changes, err) &&
           store_and_commit(self, commit, changes, permit->keys, err);
}

static bool save_as_it_is(sandbox *self, PbVolumeCommit commit, const PbSavedKeys *keys,
                          GError **err)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(pb_free);

    if (!sandbox_lock(self, err))
        return false;
    int64_t began_us = g_get_real_time();
    bool ok = self->sealed || capture(self, self->pause, changes, err);

    fiber_unlock(&self->busy);
    if (!ok || !store_and_commit(self, commit, changes, keys, err))
        return false;
    for (unsigned i = 0; !commit.last && !self->pause && i < changes->len; i++)
        if (((const PbVolumeChange *)changes->pdata[i])->state->unflushed)
            return fail(err, CODE_UNAVAILABLE, "its guest did not write out its caches");
    self->volumes.saved_us = began_us;
    return true;
}

/* With volumes.lock held. */
static bool save(sandbox *self, bool last, GError **err)
{
    PbVolumeCommit commit = commit_of(self, last);
    /* This comes first, so that the next sandbox waits for the volumes and is not refused. */
    g_autoptr(PbCommitPermit) permit = ask(METHOD_PREPARE_COMMIT, &commit, err);
    bool stopped = !last || sandbox_stop_for_good(self, permit ? err : NULL);

    if (last && permit && !permit->keys) {
        log_warning("%s no longer holds its volumes", self->placement->id);
        g_clear_error(err);
        return true;
    }
    bool ok = stopped && permit && check_permit(permit, err) &&
              save_as_it_is(self, commit, permit->keys, err);

    metric_add(&saves, 1, ok ? "ok" : "failed");
    return ok ||
           fail_within(err, "the volumes of %s are not saved yet, and node %s will try again: ",
                       self->placement->id, node_name);
}

/* A sealed sandbox's volumes were saved with it. */
static bool may_have_writes(const sandbox *self)
{
    return volumes_are_held(self->placement) && !self->ended && !self->sealed &&
           self->state != PB_SANDBOX_STATE_LOST;
}

bool volumes_save(sandbox *self, GError **err)
{
    if (!may_have_writes(self))
        return true;
    if (self->volumes.closing)
        return sandbox_finish(self, err);
    g_autoptr(sandbox) held = sandbox_ref(self);

    if (!fiber_lock(&self->volumes.lock, err))
        return false;
    bool ok = !may_have_writes(self) || save(self, false, err);
    fiber_unlock(&self->volumes.lock);
    return ok;
}

static bool try_to_finish(sandbox *self, GError **err)
{
    /* A caller who hangs up must not cut it short. */
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

    fiber_lock(&self->volumes.lock, NULL);
    int64_t began_ms = now_ms();
    if (!self->ended && began_ms >= self->volumes.retry_ms) {
        g_clear_error(&self->volumes.failure);
        if (!may_have_writes(self) || save(self, true, &self->volumes.failure))
            sandbox_end(self);
        else
            log_warning("%s", self->volumes.failure->message);
        /* Each try reads the volumes again, so a large one is tried less often. */
        self->volumes.retry_ms =
            now_ms() + RETRY_MS + MIN(2 * (now_ms() - began_ms), SAVE_EVERY_MS);
    }
    fiber_unlock(&self->volumes.lock);
    return self->ended || fail_with(err, self->volumes.failure);
}

static void keep_trying(void *arg)
{
    g_autoptr(sandbox) self = arg;

    while (!self->ended && fiber_sleep(RETRY_MS, NULL))
        try_to_finish(self, NULL);
}

void sandbox_finish_later(sandbox *self)
{
    if (!may_have_writes(self)) {
        sandbox_end(self);
    } else if (!self->volumes.closing) {
        self->volumes.closing = true;
        fiber_go(keep_trying, sandbox_ref(self));
    }
}

bool sandbox_finish(sandbox *self, GError **err)
{
    g_autoptr(sandbox) held = sandbox_ref(self);

    sandbox_finish_later(self);
    return self->ended || try_to_finish(self, err);
}

PbNothing *serve_save_volumes(sandbox *target, const PbSaveVolumesRequest *request, GError **err)
{
    sandbox *known = sandbox_find(request->id);

    return !known || volumes_save(known, err) ? pb_copy(&(PbNothing)PB_INIT(Nothing)) : NULL;
}

/* A guest writes out what it has cached within about 35 s. */
static bool has_changed(const sandbox *self)
{
    const PbSettings *settings = self->placement->settings;

    for (unsigned number = 1; self->disk && number <= settings->n_volumes; number++) {
        g_autofree char *path = drive_path(self->disk->id, number);
        struct stat info;

        if (!settings->volumes[number - 1]->private_copy && stat(path, &info) == 0 &&
            info.st_mtim.tv_sec * G_USEC_PER_SEC + info.st_mtim.tv_nsec / 1000 >=
                self->volumes.saved_us - FILE_TIME_LAG_US)
            return true;
    }
    return false;
}

static void save_unasked(void *arg)
{
    g_autoptr(sandbox) self = arg;
    g_autoptr(GError) error = NULL;

    if (!volumes_save(self, &error))
        log_warning("%s", error->message);
}

static void save_each_minute(void *unused)
{
    while (fiber_sleep(SAVE_EVERY_MS, NULL)) {
        g_autoptr(GList) all = sandboxes_list();

        for (const GList *link = all; link; link = link->next) {
            sandbox *one = link->data;

            if (!one->volumes.closing && !one->volumes.lock.held && has_changed(one))
                fiber_go(save_unasked, sandbox_ref(one));
        }
    }
}

void volumes_start(void)
{
    g_autoptr(GList) all = sandboxes_list();

    /* An ephemeral sandbox is on the disk only for its volumes' sake. */
    for (const GList *link = all; link; link = link->next)
        if (((sandbox *)link->data)->placement->ephemeral)
            sandbox_finish_later(link->data);
    metric_add(&saves, 0, "failed");
    fiber_go(save_each_minute, NULL);
}
