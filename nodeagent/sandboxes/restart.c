#include "nodeagent/sandboxes/restart.h"

#include "nodeagent/sandboxes/stop.h"

/* Only a shutdown waits for these fibers: the sandboxes should not. */
static GList *clearing;

static void stop_vm(void *unwanted)
{
    vm_stop(unwanted);
}

static void recover_one(disk *found, const PbPlacement *placement, void *vms)
{
    g_autofree char *key = NULL;
    vm *running = NULL;

    g_hash_table_steal_extended(vms, found->id, (void **)&key, (void **)&running);
    sandbox_adopt(placement, found, running);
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

    if (!vms || !disks_recover(recover_one, vms, err))
        return false;
    /* These were pooled or ephemeral, and there is no telling which: a guest is never reused. */
    clearing = spawn_for_each(g_hash_table_get_values(vms), stop_vm);
    return true;
}

static void stop_for_good(void *arg)
{
    sandbox *self = arg;

    sandbox_stop(self);
    while (self->vm || self->busy.held)
        waitq_wait(&self->busy.released, NULL);
}

void sandboxes_stop_all(void)
{
    GList *stopping = spawn_for_each(sandboxes_list(), stop_for_good);

    g_list_free_full(g_list_concat(stopping, clearing), (GDestroyNotify)fiber_join);
}
