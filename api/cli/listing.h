/* Every page of the tenant's sandboxes. */
#pragma once

#include "common/base/method.h"

/* Of PbSandbox, oldest first. */
GPtrArray *list_all_sandboxes(GError **err);
