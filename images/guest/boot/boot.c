#include "images/guest/boot/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/fd.h"
#include "common/loop/fiber.h"
#include "images/guest/boot/furnish.h"
#include "images/guest/boot/layers.h"

/* The serial numbers of the disks in the node's domain XML. */
#define TEMPLATE_DEVICE "/dev/template"
#define DISK_DEVICE "/dev/writable"

#define BALLAST_FILES 16
#define BALLAST_FILE_SIZE 32768
#define DEVICE_WAIT_MS 30000
#define EXT4_BLOCK_SIZE 4096
#define EXT4_IOC_RESIZE_FS _IOW('f', 16, uint64_t)
#define HARDENED (MS_NOSUID | MS_NODEV)

struct mount {
    const char *source;
    const char *target;
    const char *type;
    unsigned long flags;
    const char *options;
};

static const struct mount early_mounts[] = {
    { "dev", "/dev", "devtmpfs", MS_NOSUID },
    { "sys", "/sys", "sysfs", HARDENED | MS_NOEXEC },
};

static const struct mount disk_mounts[] = {
    /* The node's files read as zeros where they are unwritten, so tables need no clearing. */
    { DISK_DEVICE, "/disk", "ext4", MS_NOATIME, "discard,noinit_itable" },
    { NULL, "/disk/upper" },
    { NULL, "/disk/work" },
    { NULL, "/disk/ballast" },
};

static const struct mount system_mounts[] = {
    { "dev", "/dev", "devtmpfs", MS_NOSUID, "size=1m" },
    { "devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666" },
    { "shm", "/dev/shm", "tmpfs", HARDENED },
    { "proc", "/proc", "proc", HARDENED | MS_NOEXEC },
    { "sys", "/sys", "sysfs", HARDENED | MS_NOEXEC },
    /* Without favordynmods, each command would wait for an RCU grace period to enter its group. */
    { "cgroup", "/sys/fs/cgroup", "cgroup2", HARDENED | MS_NOEXEC, "favordynmods" },
};

static const char *const device_links[][2] = {
    { "/proc/self/fd", "/dev/fd" },
    { "/proc/self/fd/0", "/dev/stdin" },
    { "/proc/self/fd/1", "/dev/stdout" },
    { "/proc/self/fd/2", "/dev/stderr" },
};

static const char *const identity_links[][2] = {
    { HOSTNAME_FILE, "/etc/hostname" },
    { MACHINE_ID_FILE, "/etc/machine-id" },
};

static struct {
    int folder; /* the file system's own root, which the overlay hides */
    int device;
    uint32_t size_mib;
} disk;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

static bool load_modules(GError **err)
{
    g_auto(glob_t) modules = { 0 };

    glob("/modules/*", 0, NULL, &modules);
    for (size_t i = 0; i < modules.gl_pathc; i++) {
        const char *path = modules.gl_pathv[i];
        scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);

        /* ENODEV is a faster variant that this CPU cannot run. */
        if (fd < 0 || (syscall(SYS_finit_module, fd, "", 0) < 0 && errno != ENODEV))
            return fail_errno(err, "load %s", path);
        unlink(path);
    }
    return true;
}

static bool mount_all(const struct mount *mounts, size_t count, GError **err)
{
    for (const struct mount *m = mounts; m < mounts + count; m++) {
        if (mkdir(m->target, 0755) < 0 && errno != EEXIST)
            return fail_errno(err, "make %s", m->target);
        if (m->source && mount(m->source, m->target, m->type, m->flags, m->options) < 0)
            return fail_errno(err, "mount %s on %s", m->source, m->target);
    }
    return true;
}

/* The kernel's own names follow the order of probing, so each disk gets /dev/SERIAL as well. */
static bool name_disks(GError **err)
{
    g_auto(glob_t) disks = { 0 };

    glob("/sys/block/vd*", 0, NULL, &disks);
    for (size_t i = 0; i < disks.gl_pathc; i++) {
        g_autofree char *path = g_strconcat(disks.gl_pathv[i], "/serial", NULL);
        g_autofree char *serial = NULL;

        if (!g_file_get_contents(path, &serial, NULL, err))
            return false;
        g_autofree char *name = g_strconcat("/dev/", serial, NULL);
        if (symlink(strrchr(disks.gl_pathv[i], '/') + 1, name) < 0)
            return fail_errno(err, "link %s", name);
    }
    return true;
}

static bool make_links(const char *const (*pairs)[2], size_t count, GError **err)
{
    for (size_t i = 0; i < count; i++) {
        unlink(pairs[i][1]);
        if (symlink(pairs[i][0], pairs[i][1]) < 0)
            return fail_errno(err, "link %s", pairs[i][1]);
    }
    return true;
}

static void set_ballast(bool present)
{
    for (int i = 0; i < BALLAST_FILES; i++) {
        g_autofree char *path = g_strdup_printf("/disk/ballast/%d", i);
        scoped_fd int fd = present ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;

        if (present)
            (void)!fallocate(fd, 0, 0, BALLAST_FILE_SIZE);
        else
            unlink(path);
    }
    /* Freed blocks can be used again only once the journal has them. */
    syncfs(disk.folder);
}

/*
 * overlayfs needs a few blocks and inodes to mount, and without them would give a root from which
 * nothing can be deleted. So some are kept back from the tenant, and freed for this moment.
 */
static bool mount_overlay(GError **err)
{
    g_autofree char *layers = layers_mount(TEMPLATE_DEVICE, err);

    if (!layers)
        return false;
    g_autofree char *options = g_strconcat(
        "lowerdir=", layers, ",upperdir=/disk/upper,workdir=/disk/work,redirect_dir=on", NULL);
    const struct mount overlay = { "overlay", "/new", "overlay", MS_NOATIME, options };

    set_ballast(false);
    if (!mount_all(&overlay, 1, err))
        return false;
    set_ballast(true);
    return true;
}

bool boot_mount_root(GError **err)
{
    if (!load_modules(err) || !mount_all(early_mounts, G_N_ELEMENTS(early_mounts), err) ||
        !name_disks(err) || !mount_all(disk_mounts, G_N_ELEMENTS(disk_mounts), err))
        return false;
    disk.folder = open("/disk", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    disk.device = open(DISK_DEVICE, O_RDONLY | O_CLOEXEC);
    if (disk.folder < 0 || disk.device < 0)
        return fail_errno(err, "open the writable disk");
    /* A disk that boots again stays as its tenant left it. */
    bool used = faccessat(disk.folder, "upper/etc", F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    if (!mount_overlay(err))
        return false;
    if (chdir("/new") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        return fail_errno(err, "enter the new root");
    if (!used && !furnish_root(err))
        return false;
    furnish_resolver(used);
    return mount_all(system_mounts, G_N_ELEMENTS(system_mounts), err) && furnish_run(err) &&
           make_links(device_links, G_N_ELEMENTS(device_links), err) &&
           (used || make_links(identity_links, G_N_ELEMENTS(identity_links), err));
}

int boot_open_device(const char *pattern, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(DEVICE_WAIT_MS);

    do {
        g_auto(glob_t) found = { 0 };
        int fd = glob(pattern, 0, NULL, &found) ? -1 : open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);

        if (fd >= 0)
            return fd;
    } while (fiber_sleep(2, NULL));
    fail(err, CODE_INTERNAL, "%s did not appear", pattern);
    return -1;
}

bool boot_grow_disk(uint32_t size_mib, GError **err)
{
    uint64_t wanted = (uint64_t)size_mib << 20;
    uint64_t blocks = wanted / EXT4_BLOCK_SIZE;
    uint64_t size = 0;

    if (size_mib == disk.size_mib)
        return true;
    /* The driver learns the new size from an interrupt, a moment after the node set it. */
    while (ioctl(disk.device, BLKGETSIZE64, &size) == 0 && size < wanted)
        if (!fiber_sleep(1, err))
            return false;
    if (ioctl(disk.folder, EXT4_IOC_RESIZE_FS, &blocks) < 0)
        return fail_errno(err, "grow the disk to %u MiB", size_mib);
    disk.size_mib = size_mib;
    return true;
}
