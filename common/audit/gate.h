/*
 * Keeps one flood from costing anyone else their entries. What costs its sender nothing is limited
 * in rate, and a filling spool is shared out. What is kept out is counted in an entry of its own.
 */
#pragma once

#include "common/base/method.h"

#define GATE_BURST 1000
#define GATE_PER_SECOND 50

void gate_start(uint64_t spool_max);
bool gate_admits(const PbAuditRecord *record);

/* Counts entries of that one's source and kind which an earlier limit has kept out. */
void gate_count_untold(const PbAuditRecord *record, uint32_t count);

/* Writes the counts that it still holds. */
void gate_stop(void);
