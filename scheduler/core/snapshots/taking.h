/*
 * Taking a snapshot. Its name is held from the start, and its record is written only once the node
 * has stored it. The work goes on if the caller hangs up.
 */
#pragma once

#include "scheduler/core/state.h"

GHashTable *takings_new(void);

/* Fails if a snapshot has the name that a template is to get, or is about to. */
bool taking_check_free(const core *c, const char *tenant, const char *name, GError **err);
