/* Work that a signal must not cut off with something half made. */
#pragma once

#include "api/cli/options/command.h"

/* Runs the step in a fiber that SIGINT, SIGTERM and SIGHUP cancel, so that it can clean up. */
bool run_interruptibly(bool (*step)(void *arg, GError **err), void *arg, GError **err);

/* For a command that has failed: if a signal was why, that becomes its status instead. */
bool end_if_interrupted(struct invocation *call, GError **err);
