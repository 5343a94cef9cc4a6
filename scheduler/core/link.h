/* The links to API servers and nodes, and the calls that are open on them. */
#pragma once

#include "scheduler/core/call.h"

void link_joined(core *c, const struct event *event);

/* Its open calls are abandoned. */
void link_left(core *c, uint32_t id);
void link_cancelled(core *c, uint32_t id, uint64_t call_id);
void link_free(void *link);

/* Opens a call. A node that is removed, or whose key is not its record's, is dismissed instead. */
bool link_accept(core *c, call *from, GError **err);

/* Drops it soon: what has been said on it has time to arrive. */
void link_dismiss(core *c, struct link *link);
void links_tick(core *c);
