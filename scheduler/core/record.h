/* The stored form of what the core knows; core_load reads it back. */
#pragma once

#include "scheduler/core/state.h"

char *sandbox_key(const struct sandbox *sandbox);
GBytes *sandbox_record(const struct sandbox *sandbox, PbPlacement *placement);

/* The prefix, then that many random bytes in hex; at most SANDBOX_ID_BYTES. */
char *new_id(const core *c, const char *prefix, size_t size);
