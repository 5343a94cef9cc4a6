/*
 * Whether a sandbox is there for a request. Any use wakes one of Paddock's, and E2B's must stay
 * paused, so each request has to know. One that is not is NOT_FOUND.
 */
#pragma once

#include "common/base/method.h"

/* Asks the scheduler. */
PbSandbox *e2b_find_running(const char *key_hash, const char *id, GError **err);

/* May answer from memory, and wakes one that was made to resume by itself. */
PbSandbox *e2b_admit(const char *key_hash, const char *id, GError **err);

/* The hash of the key that a stranger's traffic goes under, if the sandbox takes any. */
char *e2b_public_key(const char *id, GError **err);
