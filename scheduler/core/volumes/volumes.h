/*
 * Volumes, as the rest of the core sees them. A writer's hold is taken with its sandbox, and
 * follows it from placement to placement. It ends when the node has committed the last writes, has
 * said that it has none, or is lost.
 */
#pragma once

#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/store/roots.h"

struct volumes *volumes_new(void);
void volumes_free(struct volumes *self);

/* Finds the holds in the records, for a new leader. */
void volumes_resume(core *c);

/* Whether the call can have the volumes of its plan. With *ready left unset, it waits for one. */
bool volumes_admit(core *c, call *from, const struct blueprint *plan, bool *ready, GError **err);

/* For a new sandbox that was admitted in this step, before its record is written. */
void volumes_hold(core *c, const struct sandbox *sandbox, const PbSettings *settings);

/* Its node has saved its volumes, and sealed it. */
void volumes_parked(core *c, const struct sandbox *sandbox);

void volumes_node_lost(core *c, const struct node *node);

/* Ends the holds of sandboxes that are over. */
void volumes_tick(core *c);

/* Does nothing for the id of another kind of call. */
void volumes_answered(core *c, uint64_t call_id, const GError *error);

void volumes_roots(const core *c, roots *into);
