/*
 * When the cores are short, tenants have equal turns at them, however many guests each keeps busy.
 * A guest's cgroup is made before its tenant is known, so they cannot be nested by tenant. Instead,
 * a tenant's busy guests split one weight.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

void fairness_start(void);

/* For a guest that is about to be the sandbox's. It may well end before the next review. */
void fairness_admit(const sandbox *one, vm *fresh);
