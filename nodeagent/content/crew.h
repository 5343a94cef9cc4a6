/* Threads that all transfers share and take turns at, which bounds their memory together. */
#pragma once

#include "common/base/error.h"

/* Does one piece of work. False if there is no more, or with an error. */
typedef bool (*step_fn)(void *arg, GError **err);

/* Blocks while a few threads repeat `step`. `about` is roughly how many steps there are. */
bool crew_run(step_fn step, void *arg, size_t about, GError **err);

/* The same, once for each number below `count`. */
bool crew_each(bool (*fn)(size_t number, void *arg, GError **err), void *arg, size_t count,
               GError **err);
