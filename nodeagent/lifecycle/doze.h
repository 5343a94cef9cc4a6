/*
 * A sandbox with no process in it dozes: it is paused, so that it costs its host nothing, but it
 * keeps its room and is reported as running. Nothing in it can tell, and its next use wakes it.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* How long one must be unused first. With 0, none dozes. */
void doze_after(uint64_t seconds);

/* For one that has been unused this long. Does not wait. */
void doze_if_due(sandbox *one, int64_t unused_ms);
