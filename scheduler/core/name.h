/* Names and ids. */
#pragma once

#include "scheduler/core/state.h"

/* `what` says whose name it is, such as "sandbox". */
bool name_check(const char *what, const char *name, GError **err);

bool is_sandbox_id(const char *text);

/* A sandbox's id or name. */
bool target_check(const char *target, GError **err);

/* `what` is the field's name. */
bool key_hash_check(const char *what, const char *hash, GError **err);

/* The prefix, then that many random bytes in hex; at most SANDBOX_ID_BYTES. */
char *new_id(const core *c, const char *prefix, size_t size);

/* The time, but later than any that it gave before, even if the clock steps back. */
int64_t new_created_us(core *c);
