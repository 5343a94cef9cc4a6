/* The detached processes of a local cluster, by name. All of it needs the home to be entered. */
#pragma once

#include "common/base/error.h"

/* Where the programs, and what they run, are looked for. */
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* 0 if it is not running. A process that later got the same id is never mistaken for it. */
pid_t process_find(const char *name);

/* Asks it to end, kills it if it will not, and waits. Does nothing if it is not running. */
bool process_stop(const char *name, GError **err);

/* A process on its way up. */
typedef struct launch launch;

/* Starts it in a session of its own, with its output added to logs/NAME.log. */
launch *launch_start(const char *name, const char *const *argv, GError **err);

/* Waits until it says that it is ready. If it does not, shows the end of its log and stops it. */
bool launch_await_ready(launch *self, GError **err);

/* The same for one that does a job and exits. Shows the warnings that it has logged. */
bool launch_await_exit(launch *self, GError **err);

void launch_free(launch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(launch, launch_free)
