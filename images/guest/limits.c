#include "images/guest/limits.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "common/base/fd.h"

/* `cpu` gives each command an equal share, however many processes it has. */
#define CONTROLLERS "+cpu +memory +pids"

static unsigned processes_each;

static bool set(int folder, const char *path, const char *value, GError **err)
{
    scoped_fd int fd = openat(folder, path, O_WRONLY | O_CLOEXEC);

    return (fd >= 0 && write(fd, value, strlen(value)) >= 0) || fail_errno(err, "set %s", path);
}

static bool set_number(int folder, const char *path, unsigned number, GError **err)
{
    g_autofree char *digits = g_strdup_printf("%u", number);

    return set(folder, path, digits, err);
}

bool limits_start(GError **err)
{
    struct rlimit for_a_user;

    /* The kernel sizes this by the memory. A command that took it all would block every other. */
    getrlimit(RLIMIT_NPROC, &for_a_user);
    processes_each = for_a_user.rlim_cur / 2;
    return set(AT_FDCWD, "/sys/fs/cgroup/cgroup.subtree_control", CONTROLLERS, err) &&
           set(AT_FDCWD, COMMANDS_CGROUP "/cgroup.subtree_control", CONTROLLERS, err);
}

bool limits_apply(int cgroup, GError **err)
{
    return set_number(cgroup, "pids.max", processes_each, err);
}

bool limits_cap_processes(unsigned most, GError **err)
{
    return set_number(AT_FDCWD, COMMANDS_CGROUP "/pids.max", most, err);
}
