/* JSON takes about 10 ms for each MiB, so large texts are read and written off the loop. */
#pragma once

#include "common/base/error.h"

#define ASIDE_BYTES_MIN ((size_t)32 << 10)

/*
 * Calls fn, which works on `size` bytes: at once if they are few, and otherwise as fiber_offload
 * does. One runs at a time, which bounds the CPU and the memory that they take.
 */
bool run_aside(size_t size, bool (*fn)(void *arg, GError **err), void *arg, GError **err);
