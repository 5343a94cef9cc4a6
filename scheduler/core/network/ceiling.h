/* A tenant's ceiling. These checks only say why in good time: the gateway is what holds to it. */
#pragma once

#include "common/network/bundle.h"
#include "scheduler/core/state.h"

/* With NULL, the registries are the base template's, which are the host's own. */
struct bundle_sources sources_of(const core *c, const PbTemplateInfo *template);

/* With its bundles spelled out; NULL if there is none. */
GPtrArray *ceiling_entries(const core *c, const struct tenant *tenant);

/* Each fails with PERMISSION_DENIED if something lies outside it. The policy may be NULL. */
bool ceiling_check_entry(const core *c, const struct tenant *tenant, const char *entry,
                         GError **err);
bool ceiling_check(const core *c, const struct tenant *tenant, const PbNetworkPolicy *policy,
                   const PbTemplateInfo *template, GError **err);
