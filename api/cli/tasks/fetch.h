/* Brings a task's work to its branch. The sandbox sends one id and a pack, and chooses no more. */
#pragma once

#include "api/cli/checkouts/guest.h"
#include "api/cli/tasks/record.h"

enum fetch_depth {
    FETCH_COMMITS,
    FETCH_ALL, /* what is not committed comes as one more commit, which a later fetch replaces */
};

/*
 * The task is locked, and its sandbox found. *left describes work that is only in the sandbox
 * still, or is NULL.
 */
bool task_fetch(client *api, task *self, enum fetch_depth depth, const char **left, GError **err);
