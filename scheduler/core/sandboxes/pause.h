/* The calls that pause and wake sandboxes. */
#pragma once

#include "scheduler/core/call.h"

/*
 * lifecycle_find_settled, for a sandbox that a linked node holds. One that only the store has is
 * woken first.
 */
bool pause_find_held(core *c, call *from, const char *target, struct sandbox **found, GError **err);

/* Answers an Acquire of a settled sandbox, having woken it if its node cannot. */
bool pause_route(core *c, call *from, struct sandbox *sandbox, GError **err);
