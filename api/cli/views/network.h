/* A network policy as it is shown. */
#pragma once

#include "api/cli/base/print.h"
#include "common/base/method.h"

/* These add rows, and accept NULL. */
void describe_policy(table *rows, const PbNetworkPolicy *policy);
void describe_network(table *rows, const PbNetwork *network);
void describe_ceiling(table *rows, const PbCeiling *ceiling);
void describe_traffic_limits(table *rows, uint32_t connections, uint64_t bytes_per_second);
