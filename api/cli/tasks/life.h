/* A task once it has started: what state it is in, following its agent, and its end. */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/cli/tasks/record.h"

#define AGENT_TAG "agent"
#define TASK_LABEL "paddock/task"

enum task_state {
    TASK_UNKNOWN,  /* its cluster could not be asked */
    TASK_STARTING, /* its agent has not run; if nobody holds its lock, it never will */
    TASK_RUNNING,
    TASK_ENDED, /* and its sandbox is kept */
    TASK_DONE,  /* all of its work is on its branch, and it has no sandbox */
    TASK_LOST,
};

/* Asks the cluster, without waking the sandbox. Fills in its id, its process and how that ended. */
bool task_look(task *self, enum task_state *state, GError **err);

/*
 * Of a locked task: fetches its work, and releases its sandbox if the agent has ended and left
 * nothing there. A lost task is no failure.
 */
bool task_collect(task *self, enum task_state *state, GError **err);

/* Of a locked task: destroys its sandbox, with whatever has not been fetched. */
bool task_release(task *self, GError **err);

/* Joins the terminal to its agent's, and collects it if that ends. The task is not locked. */
bool task_follow(struct invocation *call, const task *running, bool again, GError **err);
