/* What a sandbox's grants add to its traffic. */
#pragma once

#include "scheduler/core/call.h"

#define GRANT_LABEL(tenant, name) (&(struct seal_label){ tenant, "grant", name })

bool fail_no_grant(const char *name, GError **err);

/* Fails unless each that a new sandbox names exists, and has a domain within the ceiling. */
bool grants_admit(const core *c, const struct tenant *tenant, const PbSettings *settings,
                  GError **err);

/* Opens the domains of those that still exist, and adds their secrets. pb_free must suit egress. */
void grants_extend_egress(core *c, const char *tenant, const PbSettings *settings,
                          PbEgress *egress);

/* As egress_resend, for the caller's sandboxes with that grant, or with NULL any grant. */
unsigned grants_resend(core *c, call *from, const char *grant);
