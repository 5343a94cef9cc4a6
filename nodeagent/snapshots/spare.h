/*
 * Starting QEMU is most of a small restore. So for a while after each, if the node keeps pools at
 * all, a QEMU like the last one waits with no devices loaded and an empty disk.
 */
#pragma once

#include "nodeagent/guests/guest.h"

/* What such a QEMU has already fixed. */
struct spare_kind {
    struct vm_shape shape;
    const PbImageStamp *image;
    uint64_t disk_size;
};

/* Gives one that waits, if there is one of that kind. Either way, another is started soon. */
bool spare_take(const struct spare_kind *kind, guest *out);

/* Lays its disk over the drive's layers, which must be linked. */
bool spare_rebase(guest taken, PbSavedDrive *drive, GError **err);
