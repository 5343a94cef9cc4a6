/* What keeps one command from taking the whole guest, so that the next one still runs. */
#pragma once

#include "common/base/error.h"

#define COMMANDS_CGROUP "/sys/fs/cgroup/commands"

/* Once that cgroup is there, and before any command's own is. */
bool limits_start(GError **err);

/* For a command's new cgroup. */
bool limits_apply(int cgroup, GError **err);

/* Of processes and threads, for all commands together. */
bool limits_cap_processes(unsigned most, GError **err);
