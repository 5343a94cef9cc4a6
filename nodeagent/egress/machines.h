/* The addresses of the cluster's machines, by this host's own resolver. */
#pragma once

#include "common/base/error.h"

/* The IPv4 addresses of this host's interfaces, but for loopback. */
GStrv machine_own_addresses(void);

/* Asks the resolver, and gives whether the answer is new. A failure leaves the last one standing.
 */
bool machine_look_up(const char *host);

/* Adds copies of the last answer, asking if there is none. False if there never was one. */
bool machine_add_addresses(const char *host, GPtrArray *texts);
