/*
 * A tenant's policy comes from the scheduler with each sandbox's network, and is not stored. The
 * node stores only that a tenant has one, so that after a restart it waits to hear it again.
 */
#pragma once

#include "common/policy/charter.h"
#include "nodeagent/sandboxes/sandbox.h"

/* For each word from the scheduler on a sandbox's network, which may be NULL. Does not wait. */
void governed_note(const sandbox *target, const PbSandboxNetwork *network);

/* The documents that bind it now. */
bool governed_by(sandbox *target, charters *found, GError **err);
