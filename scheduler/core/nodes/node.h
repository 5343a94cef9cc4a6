/* Nodes: their records, their links and the cluster's totals. */
#pragma once

#include "scheduler/core/state.h"

/* Makes one if there is none. A node is never freed while the core lives. */
struct node *node_get(core *c, const char *name);
void node_free(void *node);

void node_load(core *c, const PbNodeRecord *record);

/* It has registered on that link, or with NULL has fallen silent. */
void node_set_link(core *c, struct node *self, struct link *link);

/* Its sandboxes' routes are dropped from the API servers' caches. */
void node_forget_routes(core *c, const struct node *self);

/* Every sandbox on it is lost. */
void node_lose_sandboxes(core *c, struct node *self);
