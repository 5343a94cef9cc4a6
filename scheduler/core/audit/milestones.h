/* What becomes of sandboxes, for the audit log. Who asked for it is the API server's to record. */
#pragma once

#include "scheduler/core/state.h"

/* These emit an ACTION_AUDIT. `word` must be constant; `actor` may be NULL. */
void milestone(core *c, const struct sandbox *sandbox, const char *word, const char *actor);

/* For the state that it has just entered. */
void milestone_of_state(core *c, const struct sandbox *sandbox);

/* It has been created or deleted. With no actor, the tenant's retention deleted it. */
void milestone_of_snapshot(core *c, const struct tenant *tenant, const PbDocument *snapshot,
                           PbEventType type, const char *actor);
