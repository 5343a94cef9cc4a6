/* A local cluster's certificates and first key. What exists is kept; what is missing is made. */
#pragma once

#include "api/cli/local/plan.h"

bool secrets_ensure_identities(const plan *wanted, GError **err);

/* The first operator's key. */
char *secrets_ensure_key(GError **err);
