/*
 * Frees the store of templates that no name and no sandbox refers to. A making counts on the layers
 * that it finds there, so the two never overlap: a sweep first stores how long it may last, which
 * also binds the next leader.
 */
#pragma once

#include "scheduler/core/action.h"

bool sweep_holds_makings(const core *c);

/* A name has gone, so look sooner than usual. */
void sweep_soon(core *c);

/* A making has failed, and may have left layers that are in no template. */
void sweep_note_litter(core *c);

/* Does nothing for the id of another kind of call. */
void sweep_answered(core *c, const struct event *answer);
void sweep_tick(core *c);
