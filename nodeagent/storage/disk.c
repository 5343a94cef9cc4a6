#include "nodeagent/storage/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/base/fd.h"
#include "common/base/random.h"
#include "common/daemon/log.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/namespace.h"
#include "nodeagent/storage/drives.h"
#include "nodeagent/storage/qcow.h"
#include "nodeagent/storage/records.h"

#define ID_BYTES 7
#define ASIDE "fenced"

struct job {
    const disk *disk;
    const char *file; /* to copy, or to move to */
    uint32_t size_mib;
    const PbPlacement *placement;
    uid_t spare_uid;
};

static char *path_of(const char *id)
{
    return g_strconcat(DISKS_DIR "/", id, NULL);
}

static disk *disk_new(const char *id)
{
    disk *self = g_new(disk, 1);

    self->id = g_strdup(id);
    self->path = path_of(id);
    return self;
}

static bool put_record(const struct job *job, GError **err)
{
    PbDiskRecord record = PB_INIT(DiskRecord);
    g_autoptr(PbPlacement) placement = job->placement ? pb_copy(job->placement) : NULL;

    record.id = job->disk->id;
    record.placement = placement;
    if (placement && placement->saved)
        g_clear_pointer(&placement->saved->keys, pb_free);
    return records_put_disk(&record, err);
}

bool ext4_make(const char *path, uint32_t size_mib, GError **err)
{
    /*
     * Every choice is spelled out, because the host's mke2fs.conf may be newer than the guest.
     * meta_bg grows to any size, with no blocks set aside for that.
     */
    static const char features[] =
        "none,has_journal,extent,huge_file,flex_bg,metadata_csum,64bit,dir_nlink,extra_isize,"
        "sparse_super,large_file,filetype,dir_index,ext_attr,meta_bg";
    const char *argv[] = {
        "/sbin/mke2fs", "-qF",    "-b4096",
        "-I256",        "-i8192", "-m0",
        "-O",           features, "-Eassume_storage_prezeroed=1,nodiscard",
        path,           NULL,
    };
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    g_autofree char *complaint = NULL;
    int status;

    if (fd < 0 || ftruncate(fd, (off_t)size_mib << 20) < 0)
        return fail_errno(err, "make a disk");
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, &complaint,
                      &status, err))
        return false;
    return status == 0 || fail(err, CODE_INTERNAL, "mke2fs: %s", g_strstrip(complaint));
}

static bool fill(void *arg, GError **err)
{
    const struct job *job = arg;

    /* The record comes first: after a crash, a file without one would never be collected. */
    if (!put_record(job, err))
        return false;
    if (job->file)
        return copy_sparse(job->file, job->disk->path, err);
    return job->size_mib ? ext4_make(job->disk->path, job->size_mib, err)
                         : disk_make_folder(job->disk->id, err);
}

static disk *create(struct job job, GError **err)
{
    g_autofree char *id = random_id("", ID_BYTES);
    g_autoptr(disk) self = disk_new(id);

    job.disk = self;
    return fiber_offload(fill, &job, err) ? g_steal_pointer(&self) : NULL;
}

disk *disk_format(uint32_t size_mib, GError **err)
{
    return create((struct job){ .size_mib = size_mib }, err);
}

disk *disk_copy(const char *source, GError **err)
{
    return create((struct job){ .file = source }, err);
}

disk *disk_begin(GError **err)
{
    return create((struct job){ 0 }, err);
}

bool disk_make_folder(const char *id, GError **err)
{
    g_autofree char *folder = drives_file(id, "");

    return mkdir(folder, 0710) == 0 || errno == EEXIST || fail_errno(err, "make %s", folder);
}

static bool assign(void *arg, GError **err)
{
    const struct job *job = arg;

    return path_sync(job->disk->path, err) && path_sync(DISKS_DIR, err) && put_record(job, err);
}

bool disk_assign(const disk *self, const PbPlacement *placement, GError **err)
{
    return fiber_offload(assign, &(struct job){ .disk = self, .placement = placement }, err);
}

bool disk_give(const char *id, uid_t owner, GError **err)
{
    g_autofree char *folder = drives_file(id, "");

    if (owner && !disk_make_folder(id, err))
        return false;
    if (chown(folder, 0, owner) < 0 && errno != ENOENT)
        return fail_errno(err, "hand over %s", folder);
    /* Drive 0 is last, since it may have been set aside. */
    for (unsigned number = DRIVES_MAX; number-- > 0;) {
        g_autofree char *path = drive_path(id, number);

        if (chown(path, owner, owner) < 0 && (!number || errno != ENOENT))
            return fail_errno(err, "hand over the disk %s", id);
    }
    return true;
}

static bool erase(void *arg, GError **err)
{
    const disk *self = arg;

    if (unlink(self->path) < 0 && errno != ENOENT)
        return fail_errno(err, "delete the disk %s", self->id);
    remove_matching(DRIVES_DIR "/%s", self->id);
    return records_delete_disk(self->id, err);
}

void disk_delete(disk *self)
{
    g_autoptr(GError) error = NULL;

    if (!self)
        return;
    if (!fiber_offload(erase, self, &error))
        log_warning("%s", error->message);
    g_free(self->id);
    g_free(self->path);
    g_free(self);
}

/* As the uid that has the disk, or else as one that is lent to it. */
static bool flatten(const disk *self, const PbSavedDrive *drive, uid_t spare, const char *path,
                    GError **err)
{
    g_autoptr(GPtrArray) chain = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *flat = drives_file(self->id, "flat");
    struct stat top;

    g_ptr_array_add(chain, drive_path(self->id, drive->number));
    for (size_t i = drive->n_layers; i-- > 0;)
        g_ptr_array_add(chain, drives_part(self->id, drive->layers[i]));
    g_ptr_array_add(chain, NULL);
    scoped_fd int fd = open(flat, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || stat(chain->pdata[0], &top) < 0 || fchown(fd, top.st_uid ?: spare, (gid_t)-1) < 0)
        return fail_errno(err, "make %s", flat);
    bool ok = (top.st_uid || disk_give(self->id, spare, err)) &&
              qcow_flatten(top.st_uid ?: spare, (char **)chain->pdata, flat, err);
    if (!top.st_uid)
        disk_give(self->id, 0, NULL);
    return ok && ((fsync(fd) == 0 && rename(flat, path) == 0) || fail_errno(err, "keep %s", path));
}

static bool move_drive(const struct job *job, const PbSavedDrive *drive, const char *path,
                       GError **err)
{
    g_autofree char *from = drive_path(job->disk->id, drive->number);

    /* By a process that died before it could finish. */
    if (!g_file_test(from, G_FILE_TEST_EXISTS) && g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (drive->n_layers && !flatten(job->disk, drive, job->spare_uid, path, err))
        return false;
    return ((drive->n_layers || rename(from, path) == 0) && chown(path, 0, 0) == 0) ||
           fail_errno(err, "move the disk %s to %s", job->disk->id, job->file);
}

static bool move_aside(void *arg, GError **err)
{
    const struct job *job = arg;
    g_autofree char *path = g_build_filename(STATE_DIR, job->file, NULL);

    /* By a process that died before it could finish. */
    if (!g_file_test(job->disk->path, G_FILE_TEST_EXISTS) && g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(PbDriveList) list = drives_list(job->disk->id, err);
    if (!list || !folder_make(STATE_DIR "/" ASIDE, 0700, err))
        return false;
    for (unsigned number = DRIVES_MAX; number-- > 0;) {
        const PbSavedDrive *drive = drive_find(list->drives, list->n_drives, number);
        g_autofree char *volume = g_strdup_printf("%s.volume%u", path, number);

        if (drive && !move_drive(job, drive, number ? volume : path, err))
            return false;
    }
    return path_sync(STATE_DIR "/" ASIDE, err);
}

char *disk_set_aside(const disk *self, const char *name, GError **err)
{
    g_autofree char *path = g_strdup_printf(ASIDE "/%s.ext4", name);
    int slot = slot_take(err);

    if (slot == NO_SLOT)
        return NULL;
    bool ok = namespace_offload(move_aside,
                                &(struct job){ self, path, .spare_uid = slot_uid(slot) }, err);
    slot_release(slot);
    return ok ? g_steal_pointer(&path) : NULL;
}

GStrv disks_set_aside(void)
{
    GStrv files = folder_list(STATE_DIR "/" ASIDE);

    for (char **file = files; *file; file++) {
        g_autofree char *name = *file;

        *file = g_build_filename(ASIDE, name, NULL);
    }
    return files;
}

struct disk_space disks_space(void)
{
    struct statvfs space = { 0 };

    statvfs(DISKS_DIR, &space);
    return (struct disk_space){ space.f_blocks * space.f_frsize >> 20,
                                space.f_bavail * space.f_frsize >> 20 };
}

bool disks_recover(void (*found)(disk *self, const PbDiskRecord *record, void *arg), void *arg,
                   GError **err)
{
    g_autoptr(GPtrArray) records = records_list_disks(err);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

    if (!records || !folder_make(DISKS_DIR, 0711, err) || !folder_make(DRIVES_DIR, 0711, err))
        return false;
    for (unsigned i = 0; i < records->len; i++) {
        const PbDiskRecord *record = records->pdata[i];

        g_hash_table_add(known, record->id);
        if (record->placement)
            found(disk_new(record->id), record, arg);
        else
            disk_delete(disk_new(record->id));
    }
    g_auto(GStrv) files = folder_list(DISKS_DIR);
    for (char **file = files; *file; file++)
        if (!g_hash_table_contains(known, *file))
            log_warning("disks/%s has no record; it is kept, and is yours to remove", *file);
    return true;
}
