/* run --task. */
#pragma once

#include "api/cli/base/pairs.h"
#include "api/cli/options/command.h"

extern const GOptionEntry task_options[];

/* Whether any of those was given. */
bool task_asked(void);

bool task_check_options(const struct invocation *call, GError **err);

/* The request has the command as it was typed, and `env` its variables. Both are spoiled. */
bool task_run(struct invocation *call, PbRunRequest *request, pairs *env, GError **err);
