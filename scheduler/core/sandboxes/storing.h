/*
 * What is done for resting sandboxes with nobody waiting: a pause that only its node has is stored,
 * and a sandbox that a broken move left parked is woken. Neither keeps a caller from the sandbox.
 */
#pragma once

#include "scheduler/core/state.h"

/* Whenever its state may have changed. */
void storing_consider(core *c, struct sandbox *sandbox);

/* Asks its linked node to store it and seal its epoch. Gives the call's id. */
uint64_t storing_ask(core *c, const struct sandbox *sandbox, PbSaveRequest how,
                     const char *request_id);
PbSavedState *storing_read(const struct event *answer, GError **err);

/* Does nothing for the id of another kind of call. */
void storing_answered(core *c, const struct event *answer);

void storing_tick(core *c);
