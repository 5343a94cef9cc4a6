#include "images/guest/base/limits.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "common/base/fd.h"
#include "common/base/file.h"

/* `cpu` gives each command an equal share, however many processes it has. */
#define CONTROLLERS "+cpu +memory +pids"

static unsigned processes_each;

static bool set_number(int folder, const char *path, unsigned number, GError **err)
{
    g_autofree char *digits = g_strdup_printf("%u", number);

    return file_poke(folder, path, digits, err);
}

bool limits_start(GError **err)
{
    struct rlimit for_a_user;

    /* The kernel sizes this by the memory. A command that took it all would block every other. */
    getrlimit(RLIMIT_NPROC, &for_a_user);
    processes_each = for_a_user.rlim_cur / 2;
    return file_poke(AT_FDCWD, "/sys/fs/cgroup/cgroup.subtree_control", CONTROLLERS, err) &&
           file_poke(AT_FDCWD, COMMANDS_CGROUP "/cgroup.subtree_control", CONTROLLERS, err);
}

bool limits_apply(int cgroup, GError **err)
{
    return set_number(cgroup, "pids.max", processes_each, err);
}

bool limits_cap_processes(unsigned most, GError **err)
{
    return set_number(AT_FDCWD, COMMANDS_CGROUP "/pids.max", most, err);
}
