#include "nodeagent/lifecycle/restart.h"

#include "nodeagent/guests/memory_image.h"
#include "nodeagent/lifecycle/lifecycle.h"
#include "nodeagent/lifecycle/retire.h"
#include "nodeagent/snapshots/parts.h"
#include "nodeagent/vault/vault.h"

/* Only a shutdown waits for these fibers: the sandboxes should not. */
static GList *clearing;

static void stop_vm(void *unwanted)
{
    vm_stop(unwanted);
}

struct find {
    disk *disk;
    PbDiskRecord *record;
};

/* A resume gives a sandbox a new disk, and only then deletes the old one. */
static bool is_later(const PbDiskRecord *one, const PbDiskRecord *other)
{
    if (one->placement->epoch != other->placement->epoch)
        return one->placement->epoch > other->placement->epoch;
    return other->pause && (!one->pause || one->pause->taken_us > other->pause->taken_us);
}

static void keep_latest(disk *found, const PbDiskRecord *record, void *by_sandbox)
{
    struct find *kept = g_hash_table_lookup(by_sandbox, record->placement->id);
    struct find this = { found, pb_copy(record) }, beaten = this;

    if (!kept) {
        g_hash_table_insert(by_sandbox, g_strdup(record->placement->id),
                            g_memdup2(&this, sizeof this));
        return;
    }
    if (is_later(record, kept->record)) {
        beaten = *kept;
        *kept = this;
    }
    vault_release(beaten.disk->id);
    disk_delete(beaten.disk);
    pb_free(beaten.record);
}

static bool recover_one(const struct find *found, GHashTable *vms, GError **err)
{
    g_autoptr(PbDiskRecord) record = found->record;
    g_autofree char *key = NULL;
    vm *running = NULL;

    g_hash_table_steal_extended(vms, found->disk->id, (void **)&key, (void **)&running);
    /* A pause that was cut off before its guest was killed never took place. */
    if (running && record->pause && !disk_assign(found->disk, record->placement, err))
        return false;
    /* It may have been lent to a uid, which will be another guest's. */
    if (!running)
        disk_give(found->disk->id, 0, NULL);
    scratch_files_remove(found->disk);
    if (running || !record->pause || record->sealed)
        vault_release(found->disk->id);
    sandbox_adopt(record, found->disk, running);
    return true;
}

/* Gives a fiber for each item, in its place. */
static GList *spawn_for_each(GList *items, loop_fn fn)
{
    for (GList *link = items; link; link = link->next)
        link->data = fiber_spawn(fn, link->data);
    return items;
}

bool sandboxes_recover(GError **err)
{
    g_autoptr(GHashTable) vms = vms_recover(err);
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GHashTableIter each;

    if (!vms || !disks_recover(keep_latest, found, err))
        return false;
    memory_images_recover();
    g_hash_table_iter_init(&each, found);
    for (struct find *one; g_hash_table_iter_next(&each, NULL, (void **)&one);)
        if (!recover_one(one, vms, err))
            return false;
    /* These were pooled or ephemeral, and there is no telling which: a guest is never reused. */
    clearing = spawn_for_each(g_hash_table_get_values(vms), stop_vm);
    return true;
}

static void stop_for_good(void *arg)
{
    sandbox *self = arg;

    sandbox_shut_down(self);
    while (self->vm || self->busy.held)
        waitq_wait(&self->busy.released, NULL);
}

void sandboxes_stop_all(void)
{
    GList *stopping = spawn_for_each(sandboxes_list(), stop_for_good);

    g_list_free_full(g_list_concat(stopping, clearing), (GDestroyNotify)fiber_join);
}
