/* What a node takes on its host before it can run a guest. */
#pragma once

#include "common/base/error.h"

/* Call it before there is a loop or a thread: it forks, and changes the process's namespaces. */
bool setup_host(const char *state, const char *images, GError **err);

/* Gives back what outlives the process. No guest may be running. */
void setup_undo(void);
