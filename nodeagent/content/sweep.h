/*
 * Frees the store. A root that the order does not want is marked, and is deleted once it has been
 * so for the grace period. So is whatever no root reaches, if it is that old.
 */
#pragma once

#include "nodeagent/content/object.h"

struct sweep_report {
    uint32_t again_seconds; /* as in SweepResult */
    bool unfinished;
    uint64_t freed_bytes;
};

/* A space that fails does not stop the others. Any number of sweeps and writers may overlap. */
bool content_sweep(const PbSweepOrder *order, uint32_t grace_seconds, struct sweep_report *report,
                   GError **err);
