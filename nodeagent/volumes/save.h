/*
 * Saving the volumes that a sandbox holds: capture, store, and have the scheduler move their
 * pointers. For a sandbox that holds none, they cost nothing.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

bool volumes_are_held(const PbPlacement *placement);

/* Every write so far is safe once this succeeds. */
bool volumes_save(sandbox *self, GError **err);

/* The same out of a pause that is about to be sealed. Only this one is called with `busy`. */
bool volumes_save_pause(sandbox *self, const PbSavedState *pause, GError **err);

/*
 * In place of sandbox_end, where writes must not be lost. If they cannot be saved yet, this fails,
 * and the sandbox stays on the node, never to run again, until a later try has worked.
 */
bool sandbox_finish(sandbox *self, GError **err);

/* The same, without waiting. */
void sandbox_finish_later(sandbox *self);

/* Saves changed volumes each minute. Call it once the sandboxes are recovered. */
void volumes_start(void);
