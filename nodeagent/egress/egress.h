/*
 * Holds each sandbox to the network that the scheduler last gave it. None of it is stored: after a
 * restart nothing passes until the scheduler has spoken, so an old rule never comes back.
 */
#pragma once

#include "common/network/bundle.h"
#include "nodeagent/sandboxes/sandbox.h"

/* Takes what the sandbox is to have, which may be NULL. Does not wait. */
void egress_take(sandbox *self, PbSandboxNetwork *network);

/* For one that an earlier process held, whose network is not known yet. */
void egress_await(sandbox *self);

/* Whether the scheduler has spoken since. It waits a little for that. */
bool egress_is_known(sandbox *self);

/* The sandbox has a new vm. */
void egress_attach(sandbox *self);

/* Its vm is about to be stopped, which must follow without a wait. */
void egress_detach(sandbox *self);

/* Returns once the gateway holds to what is wanted now. If it fails, nothing passes. */
bool egress_settle(sandbox *self, GError **err);

/* Until it is called with NULL, only these entries pass, within the deny list and the ceiling. */
bool egress_override(sandbox *self, const GPtrArray *entries, GError **err);

/* As its tenant is shown it. */
PbNetwork *egress_explain(const sandbox *self);

void egress_free(struct egress *self);
