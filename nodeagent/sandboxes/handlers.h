/*
 * The handlers of the methods that are routed to a node. target is the sandbox that an API
 * server's call is for, and NULL in the scheduler's calls and those for the whole node.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

#define DECLARE_UNARY(id, name, Request, Response)                                                 \
    Pb##Response *serve_##name(sandbox *target, const Pb##Request *request, GError **err);
#define DECLARE_STREAM(id, name, Request, Response)                                                \
    bool serve_##name(sandbox *target, stream *call, GError **err);
NODE_METHODS(DECLARE_UNARY, DECLARE_STREAM)
