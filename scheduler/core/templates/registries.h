/* Where images may come from, and what a tenant logs in there with. */
#pragma once

#include "scheduler/core/state.h"

/* The operator's, or the defaults. */
const PbTemplateRules *template_rules(const core *c);

bool registry_check(const core *c, const char *registry, GError **err);

/* Gives an order for an image the hosts that it may reach, and the tenant's login. */
bool registry_equip(const core *c, const char *tenant, PbMakeOrder *order, GError **err);
