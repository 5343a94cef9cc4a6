/*
 * How writers learn of sweeps. A sweep deletes only during a short turn, which it marks in the
 * store before it reads the roots for the last time. So if no turn began between a writer's first
 * look at the store and its putting the root, nothing that it counted on is gone.
 */
#pragma once

#include "nodeagent/content/object.h"

#define TURN_SECONDS 15

/* Waits until no turn is under way. The text differs after any turn has begun. */
char *turns_await_calm(const struct space *space, GError **err);

/* The same text without waiting. */
char *turns_read(const struct space *space, GError **err);

struct turn {
    int64_t until_us; /* monotonic; nothing may be deleted after it */
    GStrv earlier;    /* the keys to clear away as it ends */
};

bool turn_begin(const struct space *space, struct turn *turn, GError **err);
bool turn_end(const struct space *space, struct turn *turn, GError **err);
