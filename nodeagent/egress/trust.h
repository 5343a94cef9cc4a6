/* Keeps a guest's trusted authorities, and its grants' placeholders, in step with its network. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* It lasts as long as its sandbox. Zero has nothing to tell, and costs nothing. */
struct trust {
    PbSetTrustRequest *wanted;
    bool stale; /* the guest has something else */
};

/* Does not wait, so that a silent guest holds up no change of rules. */
void trust_follow(sandbox *owner, struct trust *self, const PbEgress *egress);

/* Under `busy`: returns once the guest has been told. Only a sandbox that is starting can fail. */
bool trust_settle(sandbox *owner, struct trust *self, GError **err);
