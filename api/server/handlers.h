/*
 * The handlers of the methods with ROUTE_API. A unary one may change its request, and returns the
 * packed reply. caller is NULL for a call from the scheduler.
 */
#pragma once

#include "common/base/method.h"
#include "common/loop/stream.h"

#define DECLARE_UNARY(id, name, Request, Response)                                                 \
    GBytes *handle_##name(const PbCaller *caller, Pb##Request *request, GError **err);
#define DECLARE_STREAM(id, name, Request, Response)                                                \
    bool handle_##name(const PbCaller *caller, Pb##Request *first, stream *client, GError **err);
API_METHODS(DECLARE_UNARY, DECLARE_STREAM)
