/*
 * A guest's writable disk: a sparse file that holds ext4, laid over the template inside the guest.
 * The host never mounts one, or looks into its file system. drives.h has the rest of a disk.
 */
#pragma once

#include <sys/types.h>

#include "common/base/method.h"
#include "nodeagent/host/view.h"

#define DISKS_DIR STATE_DIR "/disks"

typedef struct disk {
    char *id;
    char *path;
} disk;

/* With an empty file system. Until disk_assign, a disk is deleted at the node's next start. */
disk *disk_format(uint32_t size_mib, GError **err);

/* As a copy of a file. */
disk *disk_copy(const char *source, GError **err);

/* With no file yet, for drives_lay. */
disk *disk_begin(GError **err);

/* Blocks. */
bool ext4_make(const char *path, uint32_t size_mib, GError **err);

/* That of drives.h, unless it is there. */
bool disk_make_folder(const char *id, GError **err);

/* Makes it a sandbox's: it and its record now survive a crash of the host. */
bool disk_assign(const disk *self, const PbPlacement *placement, GError **err);

/* To a guest's uid, or back to root. */
bool disk_give(const char *id, uid_t owner, GError **err);

/* Deletes its file and its record, and frees it. Waits. Accepts NULL. */
void disk_delete(disk *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(disk, disk_delete)

/*
 * Moves its file out of the node's keeping, even while a guest writes to it. Gives the new path,
 * within the state folder. Of a restored disk that is a copy, so flush the guest first.
 */
char *disk_set_aside(const disk *self, const char *name, GError **err);

/* Those that the operator has not yet removed. */
GStrv disks_set_aside(void);

struct disk_space {
    uint64_t total_mib;
    uint64_t free_mib;
};

struct disk_space disks_space(void);

/*
 * Deletes the disks that have no sandbox, and calls found for each of the others. A file that has
 * no record is kept and reported.
 */
bool disks_recover(void (*found)(disk *self, const PbDiskRecord *record, void *arg), void *arg,
                   GError **err);
