/* What policy documents say of a sandbox's size and network. Their rules are the node's to apply.
 */
#pragma once

#include "scheduler/core/sandboxes/placing.h"

/* The operator's document for the tenant, or "". */
const char *tenant_policy(const core *c, const struct tenant *tenant);

/* Gives a new sandbox the size and network that it did not ask for, and refuses any beyond them. */
bool bounds_admit(const core *c, const call *from, struct blueprint *plan, GError **err);

/* These checks only say why in good time: the gateway is what holds to bounds_narrow. */
bool bounds_check_network(const core *c, const struct tenant *tenant, const PbSettings *settings,
                          const PbTemplateInfo *template, GError **err);

/* Takes a ceiling, of which NULL is none, and gives the part of it that the documents allow. */
GPtrArray *bounds_narrow(const core *c, const struct tenant *tenant, const PbSettings *settings,
                         const PbTemplateInfo *template, GPtrArray *ceiling);
