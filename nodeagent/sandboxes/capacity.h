/* What the node may promise. The scheduler plans by it, but the node has the last word. */
#pragma once

#include "common/base/method.h"

struct capacity_config {
    uint64_t memory_mib; /* 0 for the host's, less a reserve */
    double cpus;         /* 0 for many times the host's: CPUs are shared in time */
    double overcommit;
    uint64_t disk_reserve_mib;
};

void capacity_start(const struct capacity_config *config);
PbCapacity capacity_total(void);
PbCapacity capacity_used(void);

/* Fails with RESOURCE_EXHAUSTED if its guest, or its new disk, would not fit. */
bool capacity_check(const PbSettings *settings, GError **err);
bool capacity_check_disk(const PbSettings *settings, GError **err);
bool capacity_has_disk_reserve(void);

void capacity_take(const PbSettings *settings);
void capacity_return(const PbSettings *settings);
