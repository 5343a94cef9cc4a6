/*
 * The nodes' hosts, which each gateway keeps shut. A node asks for them, and only once it has a
 * sandbox with a network: to tell every node of every other would cost the fleet's size squared.
 */
#pragma once

#include "scheduler/core/state.h"

/* A node has registered, perhaps from a new host. */
void machines_note(core *c, const struct node *node);

void machines_clear(core *c);
