/* Links, and the nodes behind them. */
#pragma once

#include "scheduler/core/state.h"

/* Makes one if there is none. */
struct node *node_get(core *c, const char *name);
void node_free(void *node);

void link_joined(core *c, uint32_t id, const char *node_name);
void link_left(core *c, uint32_t id);
void link_free(void *link);

/* Whether this leader has only just started, and some node that it expects has not registered. */
bool fleet_is_gathering(const core *c);
