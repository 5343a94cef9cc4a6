/* A guest's TCP connections. */
#pragma once

#include "nodeagent/gateway/flow.h"

/* Serves a flow whose `client` is set. */
void connection_serve(flow *self);
