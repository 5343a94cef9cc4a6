/*
 * What to make of silence. A silent node is lost after a set time, on a clock that starts again
 * with each leader and stands still while the fault may be ours: while the store is stalled, or
 * more than half of the nodes are silent. So a cluster's only node is never lost by waiting.
 * The nodes' idle timers are held then too, and also while no API server is linked.
 */
#pragma once

#include "scheduler/core/state.h"

uint32_t node_lost_seconds(const core *c);

/* The longest that any API server may have been told to trust its cache. */
uint32_t longest_trust_ms(const core *c);

/* As a leader starts. */
void silence_begin(core *c);

/* Whether this leader has only just started, and some node that it expects has not registered. */
bool fleet_is_gathering(const core *c);

/* The node has begun or ceased to be counted as unreachable. */
void silence_count(core *c, struct node *node);

/* Once its registration is answered. */
void silence_node_registered(core *c, const struct node *node);

void silence_api_left(core *c, const struct link *link);

/* Does nothing for the id of another kind of call. */
void silence_answered(core *c, uint64_t call_id, const GError *error);

/* If the hold on idle timers has changed. */
void silence_tell_nodes(core *c);

void silence_tick(core *c);
