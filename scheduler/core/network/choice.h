/* The policy that a tenant chooses. NULL stands for one that sets nothing. */
#pragma once

#include "scheduler/core/state.h"

bool choice_is_empty(const PbNetworkPolicy *policy);

/* Checks a policy from pb_copy, and rewrites it so that equal ones pack equally. */
bool choice_tidy(PbNetworkPolicy **policy, GError **err);

/*
 * Lays a tidy policy over another, in place. Its mode and allowlist replace those under it, and the
 * deny lists join.
 */
bool choice_lay_over(PbNetworkPolicy **policy, const PbNetworkPolicy *under, GError **err);

/* Fails unless all that was asked for holds, with a phrase such as "network none, not full". */
bool choice_match(const PbNetworkPolicy *asked, const PbSettings *has, GError **err);

/* Fails if a part of the policy that was asked for would have no effect in those settings. */
bool choice_check_effect(const PbNetworkPolicy *asked, const PbSettings *resolved, GError **err);

/* Whether anything may pass, by its policy or by its grants. */
bool settings_have_network(const PbSettings *settings);
