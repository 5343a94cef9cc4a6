/* What holds for all of this node's sandboxes: the operator's settings, and the cluster's hosts. */
#pragma once

#include "common/base/method.h"

/* Keeps both pointers. */
void egress_config_start(const char *const *scheduler_urls);

/* Does not wait. Gives whether they differ from those before. */
bool egress_config_take(const PbClusterNetwork *settings);

/* Good until the caller waits. */
const PbClusterNetwork *egress_config(void);

/* Brings the gateway up to date. Nothing is fetched or resolved before its first use. */
bool egress_config_enforce(GError **err);

/* Fails if the operator has named machines, and one cannot be shut. Then nothing passes. */
bool egress_config_check(GError **err);
