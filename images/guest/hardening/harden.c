#include "images/guest/hardening/harden.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/defaults.h"
#include "common/base/netif.h"
#include "images/guest/base/limits.h"
#include "images/guest/hardening/programs.h"
#include "images/guest/profile/profile.h"

/* For a template whose own user is root. */
#define STAND_IN_USER "1000:1000"
/* paddock-guest's own notes, which only root can change. */
#define OWN_FOLDER "/var/lib/paddock"

static int ruleset = -1;

/* A file in memory belongs to no mount, so neither noexec nor Landlock would keep it from running.
 */
static const struct sock_filter no_memfd[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 4),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, __X32_SYSCALL_BIT, 2, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
};

static bool is_root(const account *user)
{
    return user->uid == 0 || user->gid == 0;
}

static bool restrict_mount(const char *path, uint64_t attributes, GError **err)
{
    struct mount_attr change = { .attr_set = attributes | MOUNT_ATTR_NOSUID };

    return mount_setattr(AT_FDCWD, path, 0, &change, sizeof change) == 0 ||
           fail_errno(err, "restrict %s", path);
}

/* As a mount of its own, it stays writable when the root no longer is. */
static bool keep_writable(const char *path, GError **err)
{
    if (g_mkdir_with_parents(path, 0755) < 0 || mount(path, path, NULL, MS_BIND, NULL) < 0)
        return fail_errno(err, "keep %s writable", path);
    return restrict_mount(path, MOUNT_ATTR_NOEXEC | MOUNT_ATTR_NODEV, err);
}

static int take_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    if (type == FTW_SL || (info->st_uid == 0 && !(info->st_mode & (S_IWGRP | S_IWOTH))))
        return 0;
    return chown(path, 0, 0) < 0 ? -1 : chmod(path, info->st_mode & 0755);
}

/* This process still writes there, and an image may have opened it to others, as with /run/lock. */
static bool keep_for_root(const char *path, GError **err)
{
    g_autofree char *inside = g_strconcat(path, "/.", NULL);

    return nftw(inside, take_entry, 8, FTW_PHYS) == 0 || fail_errno(err, "close %s", path);
}

static bool seal_mounts(GError **err)
{
    static const char *const folders[] = { HARDENED_FOLDERS };

    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        struct stat info;

        if (!keep_writable(folders[i], err))
            return false;
        if (stat(folders[i], &info) == 0 && !(info.st_mode & S_IWOTH) &&
            chown(folders[i], profile.user->uid, profile.user->gid) < 0)
            return fail_errno(err, "give %s to its user", folders[i]);
    }
    return keep_writable(OWN_FOLDER, err) && keep_for_root(OWN_FOLDER, err) &&
           keep_for_root("/run", err) && restrict_mount("/dev/shm", MOUNT_ATTR_NOEXEC, err) &&
           restrict_mount("/run", MOUNT_ATTR_NOEXEC, err) &&
           restrict_mount("/", MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV, err);
}

/* Neither takes anything from this process, only from the programs that it starts. */
static bool bar_privileges(GError **err)
{
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (prctl(PR_CAPBSET_DROP, capability) < 0)
            return fail_errno(err, "drop capabilities");
    /* A new user namespace would give them all back. */
    return sysctl_set("user/max_user_namespaces", "0", err);
}

static bool settle_user(GError **err)
{
    account *user = is_root(profile.user) ? account_find(STAND_IN_USER, err) : NULL;

    if (!user)
        return !is_root(profile.user);
    account_unref(profile.user);
    profile.user = user;
    return true;
}

bool harden(const PbClaimRequest *request, GError **err)
{
    return settle_user(err) && seal_mounts(err) && bar_privileges(err) &&
           limits_cap_processes(HARDENED_PROCESSES, err) &&
           (ruleset = programs_allow(request->programs, request->n_programs, err)) >= 0;
}

bool harden_is_on(void)
{
    return ruleset >= 0;
}

bool harden_open_root(bool open, GError **err)
{
    struct mount_attr change = { .attr_clr = MOUNT_ATTR_RDONLY };

    if (!harden_is_on())
        return true;
    if (!open)
        return restrict_mount("/", MOUNT_ATTR_RDONLY, err);
    return mount_setattr(AT_FDCWD, "/", 0, &change, sizeof change) == 0 ||
           fail_errno(err, "make / writable");
}

static bool admit(account *user, GError **err)
{
    if (ruleset < 0)
        return true;
    /* A group such as `disk` would open the devices under the read-only root. */
    g_array_set_size(user->groups, 0);
    return (user->gid == profile.user->gid && !is_root(user)) ||
           fail(err, CODE_PERMISSION_DENIED,
                "user: a hardened sandbox has no root, and no group but its own user's; leave "
                "the user out");
}

const char *harden_explain(int cause)
{
    return ruleset >= 0 && cause == EACCES ? "not among this hardened sandbox's programs"
                                           : g_strerror(cause);
}

bool harden_self(void)
{
    const struct sock_fprog filter = { G_N_ELEMENTS(no_memfd), (struct sock_filter *)no_memfd };

    return ruleset < 0 || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                           syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 &&
                           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

account *admitted_user(const char *user, GError **err)
{
    g_autoptr(account) found = *user ? account_find(user, err) : account_ref(profile.user);

    return found && admit(found, err) ? g_steal_pointer(&found) : NULL;
}
