/*
 * Calls to the public API from inside this server, for the front ends in api/compat. Each is
 * admitted, limited, audited and counted like a client's own. A key goes by its hash (keys.h).
 */
#pragma once

#include "api/calls/peer.h"

/* Starts a call, with the fiber's deadline and request id. A refusal comes as its status. */
stream *inner_open(const char *key_hash, enum method_id method);

/* A unary call. Free the reply with pb_free. */
void *inner_call(const char *key_hash, enum method_id method, const void *request, GError **err);

/* For calls that wait at the rate limit. It borrows the hash, and has no sandbox or user. */
struct peer inner_peer(const char *key_hash);

/* Waits for the calls that are still cleaning up after their callers. */
void inner_drain(void);
