/* Having a node let go of a sandbox, once a commit has shown that no record wants it. */
#pragma once

#include "scheduler/core/action.h"

/*
 * Takes the calls, which are held, and releases them when the node has answered. A node without a
 * link is not waited for: what it holds is removed when it registers. A lost sandbox is fenced.
 */
void removal_start(core *c, const struct sandbox *sandbox, GQueue *destroyers);

/* For what a node holds without a record. Nothing happens until a commit proves that we lead. */
void removal_of_stray(core *c, struct node *node, const PbHeld *held);

/* For a sandbox that lives on, once its record says so. A copy that has run on is fenced. */
void removal_after_leaving(core *c, const struct sandbox *sandbox, struct node *node,
                           uint64_t epoch);

/* Clears a linked node's mark for fencing, if it has no stray left to fence. */
void removal_check_fences(core *c, struct node *node);

/* Does nothing for the id of another kind of call. */
void removal_answered(core *c, uint64_t call_id, const GError *error);

/* Tries failed removals again. */
void removal_tick(core *c);

void removal_free(void *removal);
