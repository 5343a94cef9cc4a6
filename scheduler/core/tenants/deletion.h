/*
 * Deleting a tenant. Its record is marked first and erased last, so whoever leads can finish the
 * work, and its name is not free until nothing of it is left.
 */
#pragma once

#include "scheduler/core/state.h"

/* Takes up what an earlier leader began. */
void deletion_resume(core *c);

void deletion_tick(core *c);
void deletion_stalled(core *c);
