/* Giving a sandbox a guest from a saved state. Both are called with `busy` held. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/*
 * For a new placement. Without saved memory it leaves the sandbox stopped. `has_ledger` says that
 * this node has its commands' records as the state does.
 */
bool wake_from(sandbox *self, const PbSavedStart *from, bool has_ledger, GError **err);

/* From its own pause. What another node might do better starts with ASLEEP. */
bool wake_here(sandbox *self, GError **err);
