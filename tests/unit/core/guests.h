/*
 * What a simulated node does with its sandboxes. Each counts the work done in it, and a saved
 * state's digest is that count, so a sandbox that goes back in time shows it.
 */
#pragma once

#include "tests/unit/core/sim.h"

struct sim_guest {
    PbSandboxState state;
    bool sealed;
    unsigned work;
};

/* NULL unless the node holds it. */
struct sim_guest *guest_on(const struct sim_node *node, const char *id);

/* For sim.c. The last two leave their answer in the action. */
void guest_place(struct sim_node *node, const PbPlacement *placement);
void guest_save(struct sim_node *node, action *what);
void guest_wake(struct sim_node *node, action *what);

/* Its node pauses it, if it runs. */
void guest_idle(struct sim_node *node, const char *id);

/* A use that its node has to wake it for, if it may. NULL if it is not there, or stays asleep. */
struct sim_guest *guest_use(struct sim_node *node, const char *id, uint64_t epoch);
