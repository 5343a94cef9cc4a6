/* A session is a sandbox that is named after it, and whose labels say the rest. */
#pragma once

#include "api/server/foreign.h"

#define LABEL_SESSION "agentbox/session"
#define LABEL_STORAGE "agentbox/tenant"

#define WORKSPACE "/workspace"
#define USER_DATA "/mnt/user-data"
#define OUTPUTS USER_DATA "/outputs"

/* The name of a sandbox or a volume, for an id that may be any text. */
char *name_for(const char *id, const char *suffix);

/* NOT_FOUND if there is none, or it is over. */
PbSandbox *session_find(const struct foreign_call *call, const char *id, GError **err);

/* Of PbSandbox: the sessions that use that storage, or all for NULL. */
GPtrArray *sessions_list(const char *key_hash, char *storage, GError **err);

/* Whether a failure is the call's status. agentbox's clients look for any other in the reply. */
bool error_is_status(const GError *error);
