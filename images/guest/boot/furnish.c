#include "images/guest/boot/furnish.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/netif.h"
#include "images/guest/base/account.h"

#define OPEN_TO_ALL 01777
#define HOSTS_FILE "/etc/hosts"
#define RESOLVER_FILE "/etc/resolv.conf"

/* A link to a folder will do. Anything else gives way. */
static bool make_folder(const char *path, struct stat *info, GError **err)
{
    if (stat(path, info) == 0 && S_ISDIR(info->st_mode))
        return true;
    unlink(path);
    return (mkdir(path, 0755) == 0 && stat(path, info) == 0) || fail_errno(err, "make %s", path);
}

bool furnish_root(GError **err)
{
    static const char *const folders[] = { "/dev", "/etc", "/proc", "/sys", "/tmp" };
    struct stat info;

    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (!make_folder(folders[i], &info, err))
            return false;
    if ((info.st_mode & ALLPERMS) != OPEN_TO_ALL && chmod("/tmp", OPEN_TO_ALL) < 0)
        return fail_errno(err, "open /tmp to all");
    /* Container engines supply this file, so images leave it out or empty. */
    return (stat(HOSTS_FILE, &info) == 0 && info.st_size > 0) ||
           g_file_set_contents_full(HOSTS_FILE, "127.0.0.1 localhost\n::1 localhost\n", -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0644, err);
}

void furnish_resolver(bool used)
{
    struct in_addr address = { htonl(RESOLVER_ADDRESS) };
    g_autofree char *line = g_strdup_printf("nameserver %s\n", inet_ntoa(address));
    struct stat info;

    /* A full disk must still boot. */
    if (!used || stat(RESOLVER_FILE, &info) < 0 || info.st_size == 0)
        g_file_set_contents_full(RESOLVER_FILE, line, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
                                 NULL);
}

static int copy_folder(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    g_autofree char *copy = g_build_filename("/run", path, NULL);

    if (type == FTW_D && mkdir(copy, 0) == 0 && chown(copy, info->st_uid, info->st_gid) == 0)
        chmod(copy, info->st_mode);
    return 0;
}

bool furnish_run(GError **err)
{
    if (!make_folder("/run", &(struct stat){ 0 }, err))
        return false;
    /* The working folder stays beneath the mount. */
    if (chdir("/run") < 0 ||
        mount("run", "/run", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=10%") < 0)
        return fail_errno(err, "mount /run");
    nftw(".", copy_folder, 8, FTW_PHYS);
    return chdir("/") == 0 || fail_errno(err, "leave /run");
}

static bool give_folder(const char *path, const account *user, mode_t access, GError **err)
{
    struct stat info;

    if (!make_folder(path, &info, err))
        return false;
    return (info.st_uid == user->uid && (info.st_mode & access) == access) ||
           (chown(path, user->uid, user->gid) == 0 && chmod(path, info.st_mode | access) == 0) ||
           fail_errno(err, "give %s to the user", path);
}

static bool make_passable(const char *path, GError **err)
{
    struct stat info;

    return make_folder(path, &info, err) &&
           (info.st_mode & S_IXOTH || chmod(path, info.st_mode | S_IXGRP | S_IXOTH) == 0 ||
            fail_errno(err, "open %s", path));
}

bool furnish_for_user(const char *user, GError **err)
{
    static bool done; /* before the memory image was taken */

    if (done)
        return true;
    g_autoptr(account) owner = account_find(user, NULL);
    if (!owner)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the image is to run as \"%.64s\", which its /etc/passwd and /etc/group lack; "
                    "mend its USER",
                    user);
    done = give_folder("/workspace", owner, S_IRWXU, err) && make_passable("/mnt", err) &&
           make_passable("/mnt/user-data", err) &&
           give_folder("/mnt/user-data/outputs", owner, OPEN_TO_ALL, err);
    return done;
}
