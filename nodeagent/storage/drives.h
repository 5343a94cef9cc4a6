/*
 * A disk's drives: number 0 is the guest's own, and the others are volumes. A drive is one raw
 * file, or a qcow2 file over layers that saved states share. All go with their disk, and outlast a
 * restart with it. These calls wait.
 */
#pragma once

#include "nodeagent/storage/disk.h"

/* Numbers are below this. The guest sees drive N as SCSI 0:0:0:N, with the serial "driveN". */
#define DRIVES_MAX 9

/* A further drive, with an empty ext4. */
bool drive_format(const disk *owner, unsigned number, uint32_t size_mib, GError **err);

/* Before the disk is assigned, or once no guest has the drive. */
bool drive_remove(const disk *owner, unsigned number, GError **err);
