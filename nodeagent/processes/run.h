/* One Run on its node, and its steps. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

struct run {
    sandbox *target;
    PbRunRequest *request;
    stream *call;   /* `started` has been sent on it */
    PbEnded *ended; /* once the command is over; it is the last event */
};

bool run_execute(struct run *run, GError **err);
