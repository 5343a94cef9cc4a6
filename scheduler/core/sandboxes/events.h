/*
 * What has lately happened to sandboxes, kept in memory for the tenants that watch. Each tenant's
 * feed has a random id and its own numbering, so a cursor says nothing of other tenants, and one
 * from another leader is known for what it is.
 */
#pragma once

#include "scheduler/core/state.h"

void events_add(core *c, const struct sandbox *sandbox, PbEventType type);
void events_add_of_snapshot(core *c, struct tenant *tenant, const PbDocument *snapshot,
                            PbEventType type);

/* One tenant's, or with NULL everyone's. */
void events_clear(core *c, struct tenant *tenant);
