/*
 * One handler for each method routed to the scheduler. It fails, answers the call, or leaves the
 * call in a list from which it is answered or served again.
 */
#pragma once

#include "scheduler/core/action.h"

#define DECLARE_HANDLER(id, name, Request, Response)                                               \
    bool handle_##name(core *c, call *from, const Pb##Request *request, GError **err);
SCHEDULER_METHODS(DECLARE_HANDLER, LINKS_CARRY_NO_STREAMS)
