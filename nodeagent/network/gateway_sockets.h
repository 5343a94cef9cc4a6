/* The gateway's sockets inside the namespace, which only root can make. */
#pragma once

#include "common/base/error.h"
#include "nodeagent/network/layout.h"

/* Sets each but GATEWAY_FD_NODE. The caller closes those that were set, even after a failure. */
bool gateway_sockets_open(int fds[static GATEWAY_FD_END], GError **err);
