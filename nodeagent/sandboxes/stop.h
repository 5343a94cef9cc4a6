/* The ways in which the node stops a sandbox's guest. A stopped sandbox boots on its next use. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* With `busy` held and a guest there. A flush ends its processes, and logs why if it fails. */
bool sandbox_flush(sandbox *self);
void sandbox_kill_guest(sandbox *self, const char *why);

/* Stops it with no pause. Fails for a guest whose writes are waiting for room on the host. */
bool sandbox_stop_for_good(sandbox *self, GError **err);

/* In the background: kills a guest that no longer answers, so that its files can be reached. */
void sandbox_stop_if_wedged(sandbox *self);

/* Ends it, but keeps its disk for the operator. */
bool sandbox_fence(sandbox *self, GError **err);
