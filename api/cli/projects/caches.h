/* Package managers' downloads, kept from one warming to the next in a volume of the project's. */
#pragma once

#include "api/cli/checkouts/repo.h"
#include "api/cli/client/client.h"

bool cache_check(const char *name, GError **err);

/* NAME=VALUE, which leads that tool to the volume. */
const char *cache_variable(const char *name);

/* Makes the volume if need be, and gives its mount for pb_free. Only warming writes to it. */
PbVolumeMount *caches_mount(client *api, const repo *of, bool warming, GError **err);
