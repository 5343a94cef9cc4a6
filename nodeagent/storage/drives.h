/*
 * A disk's drives: number 0 is the guest's own, and the others are volumes. A drive is one raw
 * file, or a qcow2 file over layers that saved states share. All go with their disk, and outlast a
 * restart with it.
 *
 * Each disk has a folder, which only its guest's uid can enter and only root can change. Layers are
 * hard links there, so nothing that is evicted or deleted elsewhere is taken from under a guest.
 */
#pragma once

#include "nodeagent/storage/disk.h"

#define DRIVES_DIR STATE_DIR "/drives"

/* Numbers are below this. The guest sees drive N as SCSI 0:0:0:N, with the serial "driveN". */
#define DRIVES_MAX 9

#define PART_LINK "part-"

char *drives_file(const char *disk_id, const char *name);
char *drives_part(const char *disk_id, const PbPart *part);

/* The file that the guest writes. */
char *drive_path(const char *disk_id, unsigned number);

/* Drive 0 is always there. */
PbDriveList *drives_list(const char *disk_id, GError **err);

/* NULL if there is none. */
PbSavedDrive *drive_find(PbSavedDrive **drives, size_t count, unsigned number);

/* The rest wait. */

/* A further drive, with an empty ext4. */
bool drive_format(const disk *owner, unsigned number, uint32_t size_mib, GError **err);

/* Makes these drives, each with no changes to its layers, which must be linked already. */
bool drives_lay(const disk *owner, PbSavedDrive **drives, size_t count, GError **err);

/* Notes other layers under a drive that has no changes yet. */
bool drive_relist(const disk *owner, PbSavedDrive *drive, GError **err);
