/* The two ends of the link between a node and a guest. Addresses are IPv4, in host byte order. */
#pragma once

#include "common/base/error.h"

/* Where every guest finds its resolver: 100.64.0.1. */
#define RESOLVER_ADDRESS 0x64400001U

/* Brings an interface up, as one end of a /31 unless address is 0. */
bool netif_up(const char *name, uint32_t address, GError **err);

/* Sets the default route. */
bool netif_route_by(uint32_t gateway, GError **err);

/* name is a path under /proc/sys. */
bool sysctl_set(const char *name, const char *value, GError **err);
