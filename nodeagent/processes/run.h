/* One Run on its node, as its steps and its command see it. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

struct run {
    sandbox *target;
    PbRunRequest *request;
    stream *call;   /* `started` has been sent on it */
    PbEnded *ended; /* once the command is over; it is the last event */
    const PbOpening *opening;
    char *process;                 /* the id that its command will have */
    bool ends_sandbox;             /* it is an ephemeral sandbox's one command */
    double policy_timeout_seconds; /* 0 unless a policy has changed the timeout */
};
