/* Mounting a sandbox's volumes. This is the only place where their file systems are read. */
#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/loop/fiber.h"
#include "images/guest/base/handlers.h"
#include "images/guest/hardening/harden.h"
#include "images/guest/profile/profile.h"

#define DEVICE_WAIT_MS 60000
#define OPEN_FOLDERS 32

static size_t mounted;

/* nftw takes no argument. */
static struct stat last_owner;

/* NULL until the kernel has probed it. */
static char *device_of(size_t number)
{
    g_autofree char *pattern = g_strdup_printf("/sys/bus/scsi/devices/0:0:0:%zu/block/*", number);
    glob_t found = { 0 };
    char *device = glob(pattern, 0, NULL, &found)
                       ? NULL
                       : g_strconcat("/dev", strrchr(found.gl_pathv[0], '/'), NULL);

    globfree(&found);
    return device;
}

static bool mount_drive(size_t number, const char *path, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(DEVICE_WAIT_MS);
    unsigned long flags = MS_NOATIME | MS_NOSUID | MS_NODEV | (harden_is_on() ? MS_NOEXEC : 0);

    do {
        g_autofree char *device = device_of(number);

        if (device &&
            mount(device, path, "ext4", flags, "discard,noinit_itable,errors=remount-ro") == 0)
            return true;
        /* A disk is listed a moment before it can be opened. */
        if (device && errno != ENOENT && errno != ENXIO)
            return fail(err, CODE_DATA_LOSS, "its file system is damaged (%s)", g_strerror(errno));
    } while (fiber_sleep(2, NULL));
    return fail(err, CODE_INTERNAL, "its disk did not appear");
}

static int give_file(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    if (info->st_uid == last_owner.st_uid)
        (void)!lchown(path, profile.user->uid,
                      info->st_gid == last_owner.st_gid ? profile.user->gid : info->st_gid);
    return 0;
}

/* Templates' users differ. The root changes last, so a walk that was cut short is done again. */
static bool give_to_user(void *path, GError **err)
{
    g_autofree char *root = g_strconcat(path, "/.", NULL);
    g_autofree char *unused = g_strconcat(path, "/lost+found", NULL);

    /* `git clone` and its like want an empty folder. */
    rmdir(unused);
    if (stat(root, &last_owner) == 0 && last_owner.st_uid != profile.user->uid)
        nftw(root, give_file, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
    return true;
}

static bool make_mount_point(const char *path, GError **err)
{
    if (!harden_open_root(true, err))
        return false;
    bool made = profile_make_folder(path, err);

    return harden_open_root(false, made ? err : NULL) && made;
}

static bool mount_volume(size_t number, char *path, bool used_disk, GError **err)
{
    GError **fatal = used_disk ? NULL : err;

    if (make_mount_point(path, fatal) && mount_drive(number, path, fatal))
        return fiber_offload(give_to_user, path, err);
    /* Writes that cannot reach the volume must fail, not land on the sandbox's own disk. */
    mount("damaged-volume", path, "tmpfs", MS_RDONLY, NULL);
    return used_disk;
}

bool serve_mount_volumes(const PbMountVolumesRequest *request, PbNothing *response, GError **err)
{
    if (mounted >= request->n_volumes)
        return true;
    for (; mounted < request->n_volumes; mounted++) {
        const PbVolumeMount *volume = request->volumes[mounted];

        if (!mount_volume(mounted + 1, volume->path, request->used_disk, err))
            return fail_within(err, "volume %s cannot be mounted: ", volume->name);
    }
    /* It may be inside one of them. */
    profile_make_folder(profile.workdir, NULL);
    return true;
}
