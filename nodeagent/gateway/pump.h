/* Moves a connection's bytes within its guest's bandwidth. A failure cuts the flow. */
#pragma once

#include "nodeagent/gateway/flow.h"

/* Before the gateway is confined. */
bool pump_open(GError **err);

/* Until `from` ends, which it passes on. The bytes stay in the kernel. */
void pump(flow *self, io *from, io *to);

/* *size is the room on entry and the count on return: 0 at the end. It may run out of time. */
bool pump_read(flow *self, io *from, void *buffer, size_t *size);
bool pump_write(flow *self, io *to, const void *data, size_t size);
