/*
 * When the cores are short, a tenant gains little by keeping more guests busy. A guest's cgroup is
 * made before its tenant is known, so cgroups cannot be nested by tenant. Instead, a guest weighs
 * less the more of the node its tenant has used in the last few seconds.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

void fairness_start(void);

/* For a guest that is to be the sandbox's. */
unsigned fairness_first_weight(const sandbox *one);

/* Counts what its guest has used since the last time, and gives that in nanoseconds. */
int64_t fairness_charge(sandbox *one);
