/*
 * gRPC services of other packages, which proto/generate.py names in FOREIGN. A call's key and role
 * have been checked when its handler gets the first message. The handler sends its own replies.
 */
#pragma once

#include "common/rpc/server.h"

struct foreign_call {
    const struct rpc_call *rpc;
    const char *key_hash; /* for api/server/inner.h */
};

#define DECLARE_FOREIGN(id, name, Request, Response)                                               \
    bool handle_##name(const struct foreign_call *call, Pb##Request *request, GError **err);
FOREIGN_METHODS(DECLARE_FOREIGN, DECLARE_FOREIGN)

bool foreign_serve(const struct foreign_call *call, GBytes *first, GError **err);
