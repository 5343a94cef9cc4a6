/* Tells the node of decisions, at a pace that no guest can raise. */
#pragma once

#include "nodeagent/gateway/guest.h"

/* Adds the sandbox and the time. Does not wait. */
void event_report(guest *owner, PbEgressEvent *event);
