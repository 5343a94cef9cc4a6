/* Profiles: policies under a name, built in or a tenant's own. */
#pragma once

#include "scheduler/core/state.h"

/* Lays a tidy policy over the profile that it names, if any, in place. */
bool profile_expand(const core *c, const char *tenant, PbNetworkPolicy **policy, GError **err);

/* Of a tenant's default, which keeps the profile's name so that it follows a change. */
bool profile_check(const core *c, const char *tenant, const PbNetworkPolicy *policy, GError **err);

/* Spells out the profile that was asked for, and lays the result over the tenant's default. */
bool profile_resolve(const core *c, const struct tenant *tenant, PbSettings *asked,
                     PbSettings *resolved, GError **err);
