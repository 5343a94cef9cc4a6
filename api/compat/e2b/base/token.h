/*
 * A token is a key's hash, sealed for one sandbox and one use under a key that every API server
 * has. So none is stored, and each is worth no more than its key, for no longer.
 */
#pragma once

#include "common/base/error.h"

/* For commands, files and code; and for the sandbox's ports. */
#define E2B_ACCESS "e2b access"
#define E2B_TRAFFIC "e2b traffic"

/* Must have succeeded before the others are called. Only the first call asks the scheduler. */
bool e2b_tokens_prepare(GError **err);

/* Always the same for the same arguments. */
char *e2b_token(const char *use, const char *sandbox, const char *key_hash);

/* The key's hash, or NULL if the token, which may be NULL, is not for this use and sandbox. */
char *e2b_token_open(const char *use, const char *sandbox, const char *token);
