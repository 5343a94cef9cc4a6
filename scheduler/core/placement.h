/* Choosing a node. */
#pragma once

#include "scheduler/core/state.h"

/*
 * The best of a few nodes drawn at random, so the cost does not grow with the fleet. Only if none
 * of those will do is the whole fleet searched. `refused` lists nodes to pass over, and may be
 * NULL. A failure says which constraint could not be met.
 */
struct node *placement_choose(core *c, const PbSettings *settings, const GSList *refused,
                              GError **err);

/* Counts a warm guest there as taken, and gives the digest of the node's template. */
const char *placement_claim(struct node *node, const PbSettings *settings);
