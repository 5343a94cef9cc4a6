/* Keeps sandboxes off this machine and the cluster's others, whatever range they lie in. */
#pragma once

#include "nodeagent/gateway/guest.h"

/* Before the gateway is confined. */
bool machine_open(GError **err);

/* Asks the kernel, since addresses come and go. In doubt it is true. */
bool machine_has(uint32_t address);

/* NULL if the guest may dial it, and otherwise the reason. `here` is what machine_has said. */
const char *machine_judge(const guest *owner, uint32_t address, uint16_t port, bool here);
