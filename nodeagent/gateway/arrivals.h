/* What the firewall sends the gateway: connections, lookups, datagrams and its own refusals. */
#pragma once

#include "common/base/error.h"

bool arrivals_start(GError **err);

/* Takes all that is waiting, so that none of it counts as the next guest's in its slot. */
void arrivals_drain(void);
