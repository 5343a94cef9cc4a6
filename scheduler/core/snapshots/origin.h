/* Drawing up a sandbox that starts from a snapshot, or as a fork's copy. */
#pragma once

#include "scheduler/core/sandboxes/placing.h"

struct source {
    const PbSnapshotRecord *record;
    const char *snapshot; /* its name; NULL for a fork */
    bool whole;           /* its network, grants, labels and timers come too */
    bool only_there;      /* its state is on the record's node, and not in the store */
};

/* If the plan starts from one, this gives it an origin and the settings that follow from that. */
bool origin_choose(const core *c, const call *from, struct blueprint *plan, GError **err);

/* Where a state is best started, and how. */
struct origin origin_in(const core *c, const PbSnapshotRecord *record, bool disk_only);

/*
 * Fails unless a guest with these settings can start from the record, with a phrase such as
 * "memory 512 MiB, not 1024 MiB". *memory_alone says that its files would do.
 */
bool origin_fits(const PbSnapshotRecord *record, const PbSettings *wanted, bool disk_only,
                 bool *memory_alone, GError **err);
