/* An Egress as it is enforced, and as its tenant is shown it. */
#pragma once

#include "common/base/method.h"

bool egress_is_open(const PbEgress *egress);

/* A copy, to which the ranges that the cluster opens for all are added. */
PbEgress *egress_complete(const PbEgress *egress, const PbClusterNetwork *cluster);

/* It holds no secret. NULL stands for no network. */
PbNetwork *egress_describe(const PbEgress *egress, const PbClusterNetwork *cluster);
