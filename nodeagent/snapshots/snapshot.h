/*
 * Capturing a guest, and starting guests from a capture. Each call waits, and the caller allows one
 * at a time for a guest. A capture is synced in this node's vault, which must be told to keep it.
 */
#pragma once

#include "nodeagent/guests/guest.h"

struct capture_order {
    guest source; /* with no vm, its disks are taken as they lie */
    const char *template_digest;
    bool disk_only;
    /* On success the guest stays suspended, until snapshot_go_on or vm_kill. */
    bool for_good;
};

/*
 * On failure the guest runs on. FAILED_PRECONDITION means that only its disks can be saved, since
 * an older Paddock started it.
 */
PbSavedState *snapshot_capture(const struct capture_order *order, GError **err);

/* One attached drive, as a state of its own. The source may have no vm. */
PbSavedState *snapshot_capture_drive(guest source, unsigned number, GError **err);

/* The same out of a capture that is on this node. It shares that one's parts. */
PbSavedState *snapshot_take_drive(const PbSavedState *state, unsigned number, GError **err);

/* Puts all that it rests on in the store, its template included. */
bool snapshot_store(const PbSavedState *state, const PbSavedKeys *keys, GError **err);

/*
 * A guest on a new disk, with every drive that was saved, from placement->saved. The placement's
 * settings and template must be those of the source, but for CPU share, env and workdir.
 *
 * With memory, it comes back claimed for the placement, and its processes wait for snapshot_go_on:
 * apply the network policy first. Without, or with disk_only, out->vm is NULL, and the disk boots
 * as a stopped sandbox's does. FAILED_PRECONDITION means that only disk_only can work here.
 */
bool snapshot_restore(const PbPlacement *placement, unsigned weight, guest *out, GError **err);

/* Lets the processes of a restored, adopted or suspended guest run. */
bool snapshot_go_on(vm *target, GError **err);

/* Gives the disk a further drive, with the content of a state of one drive. See vm_attach_drive. */
bool snapshot_restore_drive(const PbSavedStart *from, const disk *onto, unsigned number,
                            GError **err);
