/* Having a node let go of a sandbox, once a commit has shown that no record wants it. */
#pragma once

#include "scheduler/core/action.h"

/*
 * Takes the DestroySandbox calls, and answers them when the node has. A node without a link is
 * not waited for: what it holds is removed when it registers.
 */
void removal_start(core *c, struct node *node, const char *id, uint64_t epoch, GQueue *destroyers);

/* For what a node holds without a record. Nothing happens until a commit proves that we lead. */
void removal_of_stray(core *c, struct node *node, const PbHeld *held);

/* Does nothing for the id of another kind of call. */
void removal_answered(core *c, uint64_t call_id, const GError *error);

/* Tries failed removals again. */
void removal_tick(core *c);

void removal_free(void *removal);
