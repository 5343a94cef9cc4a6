#include "nodeagent/storage/drives.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/storage/qcow.h"

#define LIST_FILE "list"
#define LIST_VERSION 1

struct change {
    const disk *owner;
    PbSavedDrive **drives;
    size_t count;
    enum {
        MAKING,
        RELISTING
    } kind;
};

char *drives_file(const char *disk_id, const char *name)
{
    return g_strconcat(DRIVES_DIR "/", disk_id, "/", name, NULL);
}

char *drives_part(const char *disk_id, const PbPart *part)
{
    return g_strconcat(DRIVES_DIR "/", disk_id, "/" PART_LINK, part->digest, NULL);
}

char *drive_path(const char *disk_id, unsigned number)
{
    return number ? g_strdup_printf(DRIVES_DIR "/%s/drive%u", disk_id, number)
                  : g_strconcat(DISKS_DIR "/", disk_id, NULL);
}

PbSavedDrive *drive_find(PbSavedDrive **drives, size_t count, unsigned number)
{
    for (size_t i = 0; i < count; i++)
        if (drives[i]->number == number)
            return drives[i];
    return NULL;
}

/* A disk that was never restored and has no volume has no such file. */
static PbDriveList *read_list(const char *disk_id, GError **err)
{
    g_autofree char *path = drives_file(disk_id, LIST_FILE);

    if (access(path, F_OK) < 0 && errno == ENOENT)
        return pb_copy(&(PbDriveList)PB_INIT(DriveList));
    g_autoptr(PbDriveList) list = message_read(path, PB_TYPE(DriveList), err);
    if (list && list->version != LIST_VERSION) {
        fail(err, CODE_FAILED_PRECONDITION, "%s is from a later Paddock; upgrade the node", path);
        return NULL;
    }
    return g_steal_pointer(&list);
}

PbDriveList *drives_list(const char *disk_id, GError **err)
{
    g_autoptr(PbDriveList) list = read_list(disk_id, err);
    g_autofree char *path = drive_path(disk_id, 0);
    PbSavedDrive raw = PB_INIT(SavedDrive);
    struct stat info;

    if (!list || drive_find(list->drives, list->n_drives, 0))
        return g_steal_pointer(&list);
    if (stat(path, &info) < 0) {
        fail_errno(err, "find the disk %s", disk_id);
        return NULL;
    }
    raw.size = info.st_size;
    list->drives = g_renew(PbSavedDrive *, list->drives, list->n_drives + 1);
    list->drives[list->n_drives++] = pb_copy(&raw);
    return g_steal_pointer(&list);
}

static bool write_list(const struct change *change, GError **err)
{
    g_autoptr(PbDriveList) old = read_list(change->owner->id, err);
    g_autofree char *path = drives_file(change->owner->id, LIST_FILE);
    g_autofree char *folder = drives_file(change->owner->id, "");
    PbSavedDrive *drives[DRIVES_MAX];
    PbDriveList list = PB_INIT(DriveList);

    if (!old)
        return false;
    list.version = LIST_VERSION;
    list.drives = drives;
    for (unsigned number = 0; number < DRIVES_MAX; number++) {
        PbSavedDrive *changed = drive_find(change->drives, change->count, number);
        PbSavedDrive *drive = changed ?: drive_find(old->drives, old->n_drives, number);

        if (drive)
            drives[list.n_drives++] = drive;
    }
    g_autoptr(GBytes) bytes = pb_pack(&list);
    return file_replace(path, g_bytes_get_data(bytes, NULL), (ssize_t)g_bytes_get_size(bytes), 0600,
                        err) &&
           path_sync(folder, err) && path_sync(DRIVES_DIR, err);
}

static bool make_file(const disk *owner, const PbSavedDrive *drive, GError **err)
{
    g_autofree char *path = drive_path(owner->id, drive->number);

    unlink(path);
    return (drive->n_layers ? qcow_blank(path, drive->size, err)
                            : ext4_make(path, drive->size >> 20, err)) &&
           /* disk_assign syncs the guest's own. */
           (!drive->number || path_sync(path, err));
}

static bool apply(void *arg, GError **err)
{
    const struct change *change = arg;

    for (size_t i = 0; change->kind == MAKING && i < change->count; i++)
        if (!make_file(change->owner, change->drives[i], err))
            return false;
    return write_list(change, err);
}

static bool change_drives(struct change change, GError **err)
{
    for (size_t i = 0; i < change.count; i++)
        if (change.drives[i]->number >= DRIVES_MAX)
            return fail(err, CODE_INVALID_ARGUMENT, "a sandbox can have at most %d volumes",
                        DRIVES_MAX - 1);
    return disk_make_folder(change.owner->id, err) && fiber_offload(apply, &change, err);
}

bool drive_format(const disk *owner, unsigned number, uint32_t size_mib, GError **err)
{
    PbSavedDrive drive = PB_INIT(SavedDrive);

    drive.number = number;
    drive.size = (uint64_t)size_mib << 20;
    return change_drives((struct change){ owner, &(PbSavedDrive *){ &drive }, 1 }, err);
}

bool drives_lay(const disk *owner, PbSavedDrive **drives, size_t count, GError **err)
{
    return change_drives((struct change){ owner, drives, count }, err);
}

bool drive_relist(const disk *owner, PbSavedDrive *drive, GError **err)
{
    return change_drives((struct change){ owner, &drive, 1, RELISTING }, err);
}
