/* Joins this process's input and signals to a command that runs elsewhere. */
#pragma once

#include "api/cli/client/client.h"

/* Sees each event of the command; failing hangs up. */
typedef bool (*attach_event_fn)(const PbRunEvent *event, void *arg, GError **err);

/* With `hold`: is called after `started` and after `ended`, while the sandbox waits. */
typedef bool (*attach_hold_fn)(client *api, const PbRunEvent *event, GError **err);

/*
 * Runs the command to its `ended` event. SIGINT, SIGTERM and SIGHUP are passed on. If the command
 * outlasts one by 2 s, or a second comes, this hangs up, which kills the command's whole tree, and
 * makes up the `ended` event itself. For a detached command it reads no input, and returns once
 * that has started.
 */
bool attach_run(client *api, PbRunRequest *request, attach_event_fn on_event,
                attach_hold_fn on_hold, void *arg, GError **err);
