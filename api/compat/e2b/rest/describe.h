/* A sandbox in the forms of E2B's replies. */
#pragma once

#include "common/base/method.h"
#include "common/json/json.h"

/* What a client needs to use it, with that key's tokens. */
json_t *describe_handle(const char *key_hash, const char *id, const PbLease *lease);

/* As lists show it. */
json_t *describe_listed(const PbSandbox *sandbox);

/* That, with its network, its lifecycle and the access token. */
json_t *describe_whole(const char *key_hash, const PbSandbox *sandbox);

/* "running" or "paused". */
const char *describe_state(const PbSandbox *sandbox);
