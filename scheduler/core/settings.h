/* Names and settings: what is allowed, and the defaults. */
#pragma once

#include "scheduler/core/state.h"

/* `what` says whose name it is, such as "sandbox". */
bool name_check(const char *what, const char *name, GError **err);

bool is_sandbox_id(const char *text);

/* Checks them and fills in the defaults. Equal settings pack equally. given may be NULL. */
PbSettings *settings_resolve(const PbSettings *given, GError **err);

struct size settings_size(const PbSettings *resolved);

/* Fails if something that was given, and so resolved, is not what the sandbox has. */
bool settings_match(const PbSettings *given, const PbSettings *resolved,
                    const struct sandbox *sandbox, GError **err);

/* What a session's sandbox is found by. It cannot be mistaken for a name. */
char *session_affinity(const char *key_id, const char *session, const PbSettings *resolved);
