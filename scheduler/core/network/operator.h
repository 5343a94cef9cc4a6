/* What the operator sets: for the cluster, and for each tenant. */
#pragma once

#include "scheduler/core/state.h"

/* Each is good until it is changed. The proxy's password is left out. */
const PbClusterNetwork *cluster_network(const core *c);

/* NULL if nothing is set. */
const PbTenantNetwork *tenant_network(const core *c, const struct tenant *tenant);

/* For nodes: a copy with the proxy's password. */
PbClusterNetwork *cluster_network_unsealed(const core *c);
