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

/* Deletes the marks if all are older than that, so that a deleted tenant leaves no object. */
bool turns_forget(const struct space *space, int64_t old_before, GError **err);

typedef struct turn {
    int64_t until_us; /* monotonic */
    GStrv earlier;    /* the keys to clear away as it ends */
} turn;

bool turn_begin(const struct space *space, turn *self, GError **err);

/* Then nothing more may be deleted. */
bool turn_is_over(const turn *self);

/* After a failure a deletion may still be on its way, so the turn is instead left to run out. */
bool turn_end(const struct space *space, const turn *self, GError **err);

void turn_clear(turn *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(turn, turn_clear)
