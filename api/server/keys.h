/* Whose a key is: asked of the scheduler, and remembered. Keys go by their SHA-256, in hex. */
#pragma once

#include "common/base/method.h"

#define KEY_EXPIRED "this key has expired; ask your tenant's admin for another"

/* Each hashes the secret in an Authorization header, which may be NULL. */
char *key_hash_of(const char *authorization, GError **err);
char *token_hash_of(const char *authorization, GError **err);

/* The key as last accepted, however long ago; NULL if it has ended. Good until the next wait. */
const PbCaller *keys_last_known(const char *hash);

/* Whether keys_identify will answer without the scheduler. */
bool keys_has_answer(const char *hash);

/* What it gives is true as it returns: any later change comes as a Forget or a new link. */
PbCaller *keys_identify(const char *hash, GError **err);

/* Whether keys_identify failed because of the key, and not for want of an answer. */
bool error_refuses_key(const GError *error);

/* Whether a Forget, which may be NULL, says that the key no longer works. */
bool forget_ends(const PbForgetRequest *forget, const PbCaller *key);

/* Whether a key is among those that a Forget names, by id or by tenant. NULL names them all. */
bool forget_names(const PbForgetRequest *forget, const PbCaller *key);

/* Those keys will be asked about again. */
void keys_forget(const PbForgetRequest *forget);
