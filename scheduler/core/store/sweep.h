/*
 * Has a node free the store of the templates and saved states that no record reaches. The order
 * says only what is wanted: the store itself keeps a sweep and its writers apart.
 */
#pragma once

#include "scheduler/core/action.h"

/* Something has been let go, so look sooner than usual. */
void sweep_soon(core *c);

/* Does nothing for the id of another kind of call. */
void sweep_answered(core *c, const struct event *answer);
void sweep_tick(core *c);
