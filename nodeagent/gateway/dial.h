/* The way out. Each address is checked, and the one that was checked is dialled. */
#pragma once

#include "nodeagent/gateway/flow.h"

/* Sets its `server`, replacing any. If it cannot, the flow is cut with the reason. */
bool dial(flow *self);

/* Judges it as if it were to go to that address, which becomes its `dialled`. */
const char *dial_judge(flow *self, uint32_t address);
