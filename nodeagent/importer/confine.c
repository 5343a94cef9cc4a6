#include "nodeagent/importer/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Any folder would do: the mount is private. */
#define NEW_ROOT "/tmp"
#define WORK "/work"
#define MEMORY_MAX ((rlim_t)4 << 30)
#define PROCESSES_MAX 32
#define FILE_SLACK ((rlim_t)16 << 20)
#define NICENESS 10

/* What the host lacks is left out. */
static bool lend(const char *source, const char *place, unsigned long flags, GError **err)
{
    g_autofree char *target = g_strconcat(NEW_ROOT, place, NULL);
    g_autofree char *parent = g_path_get_dirname(target);
    struct stat info;

    if (stat(source, &info) < 0)
        return true;
    if (g_mkdir_with_parents(parent, 0755) < 0 ||
        (S_ISDIR(info.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG, 0)) < 0 ||
        mount(source, target, NULL, MS_BIND, NULL) < 0 ||
        mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | MS_NOSUID | MS_NODEV | flags, NULL) < 0)
        return fail_errno(err, "mount %s", place);
    return true;
}

static bool make_root(const char *folder, GError **err)
{
    static const char *const lent[] = {
        "/usr",           "/lib", "/lib64", "/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf",
        "/etc/ssl/certs",
    };

    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("root", NEW_ROOT, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=64k") < 0)
        return fail_errno(err, "make a root");
    for (size_t i = 0; i < G_N_ELEMENTS(lent); i++)
        if (!lend(lent[i], lent[i], MS_RDONLY, err))
            return false;
    /* A process under chroot can make no user namespace either. */
    return lend(folder, WORK, MS_NOEXEC, err) &&
           ((chroot(NEW_ROOT) == 0 && chdir(WORK) == 0) || fail_errno(err, "enter the root"));
}

static bool limit(int resource, rlim_t most)
{
    return setrlimit(resource, &(struct rlimit){ most, most }) == 0;
}

bool confine(const char *folder, uid_t uid, bool online, uint64_t bytes_max, GError **err)
{
    umask(022);
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC | (online ? 0 : CLONE_NEWNET)) < 0)
        return fail_errno(err, "make namespaces");
    if (!make_root(folder, err))
        return false;
    /* Changing user clears the signal that its parent's death sends. */
    if (!limit(RLIMIT_AS, MEMORY_MAX) || !limit(RLIMIT_NPROC, PROCESSES_MAX) ||
        !limit(RLIMIT_FSIZE, bytes_max + FILE_SLACK) || !limit(RLIMIT_CORE, 0) ||
        setpriority(PRIO_PROCESS, 0, NICENESS) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        setgroups(0, NULL) < 0 || setgid(uid) < 0 || setuid(uid) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return fail_errno(err, "give up root");
    return true;
}
