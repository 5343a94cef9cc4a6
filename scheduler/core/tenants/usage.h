/*
 * What running sandboxes held, by the hour. A day's record is a total, and each leader adds only
 * what it has seen running, so nothing is counted twice.
 */
#pragma once

#include "scheduler/core/state.h"

#define HOUR_SECONDS 3600
#define DAY_HOURS 24

/* core.usage is sorted by the first three. */
struct usage_day {
    char *tenant;
    int64_t tenant_created_us, day;
    double vcpu_seconds[DAY_HOURS], memory_gib_seconds[DAY_HOURS];
};

GTree *usage_new(void);
void usage_load(core *c, const PbUsageRecord *record);

/* The key is without its prefix. */
void usage_unload(core *c, const char *key);

/* A sandbox has begun to run, or with -1 has ceased to. */
void usage_run(core *c, struct tenant *tenant, struct size size, int change);

/* Brings its days up to now, and unless the store is stalled, writes them. True if it wrote. */
bool usage_save(core *c, struct tenant *tenant);

/* Before the tenant is freed. */
void usage_close(core *c, struct tenant *tenant);

void usage_tick(core *c);
