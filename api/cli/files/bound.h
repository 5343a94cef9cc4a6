/* How much a copy may take out of a sandbox, whose guest could send without end. */
#pragma once

#include "api/calls/peer.h"

/* Zero it, but for `chosen_mib`. */
struct bound {
    uint32_t chosen_mib; /* by --max-size, or 0 */
    uint64_t held_mib;   /* by the sandbox's disk and volumes, once that has been asked */
    uint64_t taken;
};

/* Counts a part before it is written. */
bool bound_admit(struct bound *self, const struct peer *from, const PbTreePart *part, GError **err);
