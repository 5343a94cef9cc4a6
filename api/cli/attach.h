/* Joins this process's input and signals to a command that runs elsewhere. */
#pragma once

#include "api/cli/client.h"

/* Sees each event of the command; failing hangs up. */
typedef bool (*attach_event_fn)(const PbRunEvent *event, void *arg, GError **err);

/*
 * Runs the command to its `ended` event. SIGINT, SIGTERM and SIGHUP are passed on. If the command
 * outlasts one by 2 s, or a second comes, this hangs up, which kills the command's whole tree, and
 * makes up the `ended` event itself. For a detached command it reads no input, and returns once
 * that has started.
 */
bool attach_run(client *api, PbRunRequest *request, attach_event_fn on_event, void *arg,
                GError **err);
