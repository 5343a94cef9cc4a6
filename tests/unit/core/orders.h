/* The simulated nodes' part in making templates, which a test moves on by hand. */
#pragma once

#include "tests/unit/core/sim.h"

#define IMPORT(...)                                                                                \
    ASK(FOLLOW_MAKING, MakingRequest, .wanted_case = PB_MAKING_REQUEST_IMPORT,                     \
        .import = MESSAGE(ImportTemplateRequest, __VA_ARGS__))

/* How many orders wait, and the first node that has one. */
unsigned sim_orders(void);
struct sim_node *sim_maker(void);

/* The oldest of that node's, for pb_free. */
void *sim_order(enum method_id method);

/* It answers that order: with a digest, or if that is NULL, with the failure. */
void sim_made(const char *digest, enum code failure);

/* From start to end. */
void sim_import(char *name, char *image, const char *digest);

/* Whether the last sweep kept that tenant's template or saved state. */
bool sim_sweep_keeps(const char *tenant, const char *digest);
