/* How much of this server one tenant may use: calls a second, and calls open at once. */
#pragma once

#include "common/base/error.h"

struct limits {
    uint32_t per_second; /* with a burst of as many; 0 for no limit */
    uint64_t open_max;
};

typedef struct allowance allowance;

/* who is the subject of a refusal, such as "tenant acme". Fails with RESOURCE_EXHAUSTED. */
allowance *allowance_enter(const char *who, struct limits limits, int64_t now, GError **err);

/* The call is over. Accepts NULL. */
void allowance_leave(allowance *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(allowance, allowance_leave)
