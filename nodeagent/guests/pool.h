/*
 * Guests that are running and rehearsed before anyone asks. Each size class has a pool, which holds
 * as many as were taken from it in the last half minute.
 */
#pragma once

#include "nodeagent/guests/memory_image.h"

struct pool_config {
    uint32_t most; /* in all pools together */
    /* A callback for each change in how many are ready. */
    void (*changed)(const struct size_class *class, uint32_t ready);
};

void pools_start(const struct pool_config *given);

/* Makes the class's memory image, and keeps at least this many ready of this class alone. */
bool pool_keep(const struct size_class *class, uint32_t least, GError **err);

/* A guest that has served nobody: a waiting one, or else a new one. */
bool pool_take(const struct size_class *class, guest *out, GError **err);

uint32_t pools_ready(void);

/* Unless the node is set to keep no guest waiting. */
bool pools_are_kept(void);

/* Calls `changed` for every pool. */
void pools_announce(void);
