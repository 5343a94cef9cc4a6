/*
 * The node's network namespace, which has no uplink. It holds every tap and every QEMU, and is
 * named as `ip netns` expects, so it outlives the node's process.
 */
#pragma once

#include "common/base/error.h"

/* Opens or makes it. Call it before view_enter, so that the host sees the name. */
bool namespace_open(const char *store_id, GError **err);

/* Takes its name away, which ends it once nothing runs there. */
void namespace_remove(void);

/* fiber_offload, on a thread that is inside the namespace. */
bool namespace_offload(bool (*fn)(void *arg, GError **err), void *arg, GError **err);
