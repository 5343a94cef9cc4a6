/* Carrying a request to a server in a sandbox, on a connection of its own, and its answer back. */
#pragma once

#include "api/compat/e2b/base/visit.h"

/*
 * Unless host_mask is "", it is the Host that the server sees, with ${PORT} filled in. own_origin
 * says that the request came by the port's own host name, and not by the API's.
 */
void e2b_proxy(const struct e2b_visit *visit, const char *host_mask, bool own_origin);
