/* Commands that run with no caller. The guest holds their output until the ledger has it. */
#pragma once

#include "nodeagent/processes/run.h"

/* Returns once the guest has started it. */
bool process_detach(struct run *run, const PbOpening *launch, GError **err);

/* After sandboxes_recover: takes up those that an earlier process left running. */
bool processes_recover(GError **err);

/*
 * With `busy` held, once a sandbox has a guest from a saved state or never will: takes up those
 * that the ledger has as running, or ends them.
 */
bool processes_take_up(sandbox *target, int64_t paused_ms, GError **err);
