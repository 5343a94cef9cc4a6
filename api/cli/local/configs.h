/* How a local cluster's programs are configured. Everything listens on 127.0.0.1. */
#pragma once

#include "api/cli/fleet/machine.h"
#include "api/cli/local/plan.h"

struct machine local_machine(const plan *wanted);

char *config_for_node(const plan *wanted, const char *name, uint16_t port);

/* The scheme may be "". */
char *loopback_address(const char *scheme, uint16_t port);
