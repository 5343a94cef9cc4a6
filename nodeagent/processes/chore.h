/* A command that prepares a sandbox for another. It has no record, and its stdin ends at once. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/*
 * Runs `command`, of which cmd or argv, env, workdir, user, stdin and timeout_seconds count. Unless
 * it exits with 0, this fails with FAILED_PRECONDITION: `what`, how it ended, and its last output.
 */
bool chore_run(sandbox *target, PbRunRequest *command, const char *what, GError **err);
