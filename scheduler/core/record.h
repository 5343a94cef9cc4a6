/* The stored form of what the core knows; core_load reads it back. */
#pragma once

#include "scheduler/core/state.h"

/* Each takes effect in memory at once, and is written. The record may borrow from the old one. */
void store_cluster(core *c, const PbClusterRecord *record);
void store_tenant(core *c, const PbTenantRecord *record);
void store_key(core *c, const PbKeyRecord *record);
void store_node(core *c, const PbNodeRecord *record);

/* Each frees its argument. */
void erase_tenant(core *c, struct tenant *tenant);
void erase_key(core *c, const PbKeyRecord *record);

/* Writes it, or deletes it, and changes nothing in memory. */
void write_usage(core *c, const PbUsageRecord *record, bool keep);

char *sandbox_key(const struct sandbox *sandbox);
GBytes *sandbox_record(const struct sandbox *sandbox, PbPlacement *placement);
