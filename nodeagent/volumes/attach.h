/* Giving a guest its volumes. For a sandbox that has none, these do nothing. */
#pragma once

#include "nodeagent/guests/guest.h"

/*
 * Asks the scheduler what a new placement's volumes start from. *starts, for pb_free, stays NULL if
 * it has none. `from` may be NULL; its disk_only is set if its memory must not meet them.
 */
bool volumes_open(const PbPlacement *placement, PbSavedStart *from, PbVolumeStarts **starts,
                  GError **err);

/* Adds the drives that the disk lacks. If there is a vm, it must be claimed, and mounts them. */
bool volumes_attach(const PbPlacement *placement, const PbVolumeStarts *starts, guest to,
                    GError **err);

/* For a guest that has booted from its disk, and is claimed. */
bool volumes_remount(const PbPlacement *placement, vm *booted, GError **err);
