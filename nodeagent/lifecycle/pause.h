/*
 * Pausing and saving. A paused sandbox is a saved state with no guest. This node wakes it on its
 * next use, until it is sealed: then it is in the store, and only a new placement can wake it.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* With `busy` held and a guest there. Captures it and kills its guest; on failure it runs on. */
bool sandbox_pause(sandbox *self, const char *why, GError **err);

/* The same, but it stays running for everyone else. */
bool sandbox_doze(sandbox *self, GError **err);

/* With `busy` held: one that dozes becomes paused for everyone. */
void pause_from_doze(sandbox *self, const char *why);

/* It is no longer paused, or has ended. Does not wait. */
void pause_release(const sandbox *self);

/* Once the store has it and its guest is gone, its disk is only a record. */
void pause_empty_disk(const sandbox *self);
