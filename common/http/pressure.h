/*
 * A bound on the whole process's memory. It is measured, not added up, so it takes in every copy
 * that a handler or a library makes. Past the bound no new work starts until some has been ended.
 */
#pragma once

#include "common/loop/fiber.h"

/* Frees about `excess` bytes, and waits until they are free. False if it has nothing to free. */
typedef bool (*pressure_relief_fn)(size_t excess, void *arg);

/* One at a time in a process. */
bool pressure_start(size_t memory_max, pressure_relief_fn relieve, void *arg, GError **err);
void pressure_stop(void);

/* Counts memory as used that may be taken before anything can wait. */
void pressure_reserve(ssize_t change);

/*
 * Call it between taking a peer's bytes and acting on them. Also returns once the fiber is
 * cancelled or late. Does nothing in a process with no bound.
 */
void pressure_wait(void);

/* Counts the requests that have yet to start, and those that have been told to end. */
void pressure_add_backlog(int change);

/* Waits briefly while those are many. For a reader that may start a hundred more at once. */
void pressure_wait_for_backlog(void);
