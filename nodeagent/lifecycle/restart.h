/* What becomes of the sandboxes when the node's process starts, and when the node shuts down. */
#pragma once

#include "common/base/error.h"

/* Takes back what an earlier process held, and clears away the rest. */
bool sandboxes_recover(GError **err);

/* Stops each one, and waits until nothing is left of its guest. */
void sandboxes_stop_all(void);
