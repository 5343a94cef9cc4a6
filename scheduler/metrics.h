/* The scheduler's figures for Prometheus. */
#pragma once

#include "scheduler/core/core.h"

/* A standby's term is 0. */
void metrics_describe(uint64_t term, const struct core_stats *stats);
