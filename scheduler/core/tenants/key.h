/* Keys, and what they may do. */
#pragma once

#include "scheduler/core/call.h"

void key_load(core *c, const PbKeyRecord *record);
void key_unload(core *c, const char *id);

/* Stores a new key, which must have been checked. */
const PbKeyRecord *key_add(core *c, const char *tenant, const PbCreateKeyRequest *request,
                           const char *hash);

/* Sets the call's key and tenant, from their records, as an API server's cache may be behind. */
bool authorize(core *c, call *from, PbRole least, GError **err);

/* Fails if no lasting operator key would work without this key, or without this tenant. */
bool check_operator_remains(const core *c, const PbKeyRecord *key, const struct tenant *tenant,
                            GError **err);

/* Its keys, oldest first, as PbKey. */
GPtrArray *keys_describe(const struct tenant *tenant);

/* Whether this is the retry of a RevokeKey that took away the very key that it was made with. */
bool key_revoked_itself(const core *c, const call *from);

/* Answers the retry of a RevokeKey whose key is gone. */
bool reply_as_revoked(core *c, call *to, GError **err);
