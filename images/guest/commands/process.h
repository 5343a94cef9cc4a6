/* Commands' processes. Each command has a cgroup, which holds its whole tree however it forks. */
#pragma once

#include "common/loop/fiber.h"
#include "images/guest/base/account.h"

typedef struct process process;

struct process_spec {
    char **argv;
    char **env;
    const char *workdir;
    const account *user;
    int stdio[3];
    int code;      /* if above 0, it becomes CODE_FD */
    bool terminal; /* stdio is one, and is to control its session */
};

/* Starts reaping, for orphans too. */
bool processes_start(GError **err);

/* Ends every process in the guest, giving each a moment to do so by itself. */
void processes_end_all(void);

/* Whether that has been called. */
bool processes_are_ending(void);

/* A program that cannot run says why and exits 126 or 127, as in a shell. */
process *process_start(const struct process_spec *spec, GError **err);

/* Waits for the first process alone, and gives its wait status. */
bool process_wait(process *self, int *status, GError **err);

pid_t process_pid(const process *self);

/* To its process group. */
void process_signal(process *self, int number);

/* Kills the whole tree and waits for it to be gone. */
void process_kill(process *self);

/* The same, after SIGTERM to all of it and a moment to act on that. */
void process_terminate(process *self);

/* Whether the kernel has killed any of its tree for lack of memory. */
bool process_ran_out_of_memory(const process *self);

/* What is left of the tree runs on. */
void process_free(process *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(process, process_free)
