/* Putting a sandbox to rest unasked: by a pause, or failing that by stopping it. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* Pauses it. Failing that it says why, ends its processes, flushes its disk and kills its guest. */
void sandbox_shut_down(sandbox *self);

/* The same, except for a guest whose writes are waiting for room on the host. */
void sandbox_retire_idle(sandbox *self);
