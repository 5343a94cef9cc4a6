/* One sandbox's network, put together from its policy, its grants and the operator's bounds. */
#pragma once

#include "scheduler/core/state.h"

/* Whether its node needs to be told anything. Bounds count even with no network, for packages. */
bool egress_is_needed(const core *c, const struct sandbox *sandbox);

/* It may hold secrets, so it is made as it is sent, and never stored. */
PbSandboxNetwork *egress_of(core *c, const struct sandbox *sandbox);

/* Fails if a new sandbox cannot have the network that these settings give it. */
bool egress_admit(const core *c, const struct tenant *tenant, const PbSettings *asked,
                  const PbSettings *resolved, const PbTemplateInfo *template, GError **err);
