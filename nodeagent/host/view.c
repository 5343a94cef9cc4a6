#include "nodeagent/host/view.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "nodeagent/host/files.h"

#define KVM_DEVICE "/dev/kvm"

static bool bind_folder(const char *source, const char *target, GError **err)
{
    return folder_make(target, 0755, err) &&
           (mount(source, target, NULL, MS_BIND, NULL) == 0 || fail_errno(err, "mount %s", source));
}

/* Guests' uids are in no group, and the host's own device must keep its mode. */
static bool share_kvm(GError **err)
{
    static const char copy[] = VIEW_DIR "/kvm";
    struct stat device;

    if (stat(KVM_DEVICE, &device) < 0)
        return true;
    if (mknod(copy, S_IFCHR, device.st_rdev) < 0 || chmod(copy, 0666) < 0 ||
        mount(copy, KVM_DEVICE, NULL, MS_BIND, NULL) < 0)
        return fail_errno(err, "open " KVM_DEVICE " to guests");
    return true;
}

bool view_enter(const char *state, const char *images, GError **err)
{
    if (!folder_make(RUN_DIR, 0755, err) || !folder_make(VIEW_DIR, 0755, err))
        return false;
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("paddock", VIEW_DIR, "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=755,size=64k") < 0)
        return fail_errno(err, "make a mount namespace");
    /* A QEMU's arguments name its template and memory image, which that name alone protects. */
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, "hidepid=invisible") < 0)
        return fail_errno(err, "mount /proc for guests");
    return bind_folder(state, STATE_DIR, err) && bind_folder(images, IMAGES_DIR, err) &&
           share_kvm(err);
}
