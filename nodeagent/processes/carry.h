/*
 * Commands' records and logs, as parts of a saved state. A sandbox that goes on from its own pause
 * gets them all back. In any other start, the commands that were running get new ids and logs.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* Of PbProcessRecord: its detached commands that have not ended. */
GPtrArray *carry_list_running(const sandbox *of, GError **err);

/* Each replaces the manifest's `ledger`. */
bool carry_pack_running(const GPtrArray *running, PbSavedManifest *into, GError **err);
bool carry_pack_all(const sandbox *of, PbSavedManifest *into, GError **err);

/* Into the ledger, for processes_take_up to find. */
bool carry_unpack(sandbox *into, const PbSavedStart *from, GError **err);
