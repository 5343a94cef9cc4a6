/*
 * When the cores are short, a tenant gains little by keeping more guests busy. A guest's cgroup is
 * made before its tenant is known, so cgroups cannot be nested by tenant. Instead, a guest weighs
 * less the more of the node its tenant has used in the last few seconds.
 */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

void fairness_start(void);

/* These two are for guests that live for less than the time between two reviews. */
void fairness_admit(const sandbox *one, vm *fresh);
void fairness_charge(sandbox *one);
