/* What the node tells the scheduler about itself. */
#pragma once

#include "common/base/error.h"

/* Each is KEY=VALUE; the list may be NULL. Call it first. */
bool registration_set_labels(const char *const *pairs, GError **err);

/* Where API servers reach it. Keeps the pointer. */
void registration_set_address(const char *host_and_port);

/* Tells the scheduler what the node is and holds. Each new link does this by itself. */
bool registration_send(GError **err);
