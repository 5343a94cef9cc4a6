/* The handlers of the methods that are routed to the guest. */
#pragma once

#include "common/base/method.h"
#include "common/loop/stream.h"

#define DECLARE_UNARY(id, name, Request, Response)                                                 \
    bool serve_##name(const Pb##Request *request, Pb##Response *response, GError **err);
#define DECLARE_STREAM(id, name, Request, Response) bool serve_##name(stream *call, GError **err);
GUEST_METHODS(DECLARE_UNARY, DECLARE_STREAM)
