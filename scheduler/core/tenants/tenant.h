/* Tenants and their quotas. */
#pragma once

#include "scheduler/core/call.h"

/* Makes one if there is none, because records are loaded in any order. */
struct tenant *tenant_get(core *c, const char *name);
void tenant_free(void *tenant);

void tenant_load(core *c, const PbTenantRecord *record);
void tenant_unload(core *c, const char *name);

/* The caller's own for "". To all but an operator, any other is one that does not exist. */
struct tenant *tenant_named(const core *c, const call *from, const char *name, GError **err);

/* Fails if it is being deleted. */
bool tenant_check_living(const struct tenant *self, GError **err);

/* Adds a sandbox's size that many times, which may be fewer than none. */
void amount_add(struct amount *self, struct size size, int times);

/* Whether one more sandbox would be within its quotas, if it held that much. */
bool quota_check(const struct tenant *self, struct amount held, struct size size, GError **err);
