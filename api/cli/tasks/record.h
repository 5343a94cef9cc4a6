/* What the repository keeps about each task, in .git/paddock/tasks. */
#pragma once

#include "api/cli/checkouts/repo.h"

#define TASK_BRANCHES "paddock/"

/* Its texts last as long as the process, and are NULL if they are unset. */
typedef struct task {
    const repo *repo;
    const char *name, *branch;
    int lock;
    bool recorded;

    const char *base;        /* the branch that it is compared with and merged into */
    const char *base_commit; /* where that was when the last run began */
    const char *start;       /* where its own branch was then */
    const char *tip;         /* and where it was last put */
    const char *command, *started_at;
    const char *tools, *tool_rules; /* as flags gave them; the first is parted by spaces */
    const char *key;                /* a hash of the one that began the last run */
    const char *reason, *exit_code; /* once the agent has ended */
    /* These three are set until the sandbox is released. */
    const char *cluster, *sandbox, *process;

    const char *sandbox_id; /* not kept; set once the sandbox is made or found */
} task;

/* Keeps other changes to it out until it is freed. It need not be recorded yet. */
task *task_lock(const repo *from, const char *name, GError **err);

/* The same for one that must be. */
task *task_open(const repo *from, const char *name, GError **err);

/* Every task by name, not locked. */
GPtrArray *tasks_read(const repo *from, GError **err);

bool task_save(task *self, GError **err);
bool task_forget(task *self, GError **err);

void task_free(task *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(task, task_free)
