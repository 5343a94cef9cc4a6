#include "nodeagent/volumes/attach.h"

#include "nodeagent/cluster/link.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/storage/drives.h"

bool volumes_open(const PbPlacement *placement, PbSavedStart *from, PbVolumeStarts **starts,
                  GError **err)
{
    PbOpenVolumesRequest request = PB_INIT(OpenVolumesRequest);
    PbSettings whole = *placement->settings;

    if (!whole.n_volumes)
        return true;
    request.id = placement->id;
    request.epoch = placement->epoch;
    if (!(*starts = scheduler_ask(METHOD_OPEN_VOLUMES, &request, err)))
        return false;
    for (size_t i = 0; i < (*starts)->n_starts; i++) {
        whole.disk_mib += (*starts)->starts[i]->size_mib;
        if ((*starts)->starts[i]->replaces && from)
            from->disk_only = true;
    }
    return capacity_check_disk(&whole, err) ||
           fail_within(err, "with its volumes counted in its disk, ");
}

static bool mount_all(const PbPlacement *placement, vm *target, bool used_disk, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(GUEST_PATIENCE_MS);
    PbMountVolumesRequest request = PB_INIT(MountVolumesRequest);

    request.volumes = placement->settings->volumes;
    request.n_volumes = placement->settings->n_volumes;
    request.used_disk = used_disk;
    g_autoptr(PbNothing) reply =
        channel_call(vm_channel(target), METHOD_MOUNT_VOLUMES, &request, err);
    return reply != NULL;
}

static bool add_drive(const PbVolumeStart *start, PbSavedKeys *keys, guest to, GError **err)
{
    PbSavedStart from = PB_INIT(SavedStart);

    from.state = start->state;
    from.keys = keys;
    return (start->state ? snapshot_restore_drive(&from, to.disk, start->number, err)
                         : drive_format(to.disk, start->number, start->size_mib, err)) &&
           (!to.vm || vm_attach_drive(to.vm, to.disk, start->number, err));
}

static const PbVolumeStart *start_of(const PbVolumeStarts *starts, unsigned number)
{
    for (size_t i = 0; i < starts->n_starts; i++)
        if (starts->starts[i]->number == number)
            return starts->starts[i];
    return NULL;
}

bool volumes_attach(const PbPlacement *placement, const PbVolumeStarts *starts, guest to,
                    GError **err)
{
    bool added = false;

    if (!starts)
        return true;
    g_autoptr(PbDriveList) has = drives_list(to.disk->id, err);
    for (unsigned number = 1; has && number <= placement->settings->n_volumes; number++) {
        const char *name = placement->settings->volumes[number - 1]->name;
        const PbVolumeStart *start = start_of(starts, number);

        if (drive_find(has->drives, has->n_drives, number) && !(start && start->replaces))
            continue;
        if (!start)
            return fail(err, CODE_FAILED_PRECONDITION,
                        "volume %s was deleted while the sandbox was being created", name);
        if (!add_drive(start, starts->keys, to, err))
            return fail_within(err, "volume %s: ", name);
        added = true;
    }
    return has && (!added || !to.vm || mount_all(placement, to.vm, false, err));
}

bool volumes_remount(const PbPlacement *placement, vm *booted, GError **err)
{
    return !placement->settings->n_volumes || mount_all(placement, booted, true, err);
}
