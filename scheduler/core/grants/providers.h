/* The services whose domains and headers a grant can take by name. */
#pragma once

#include "common/base/method.h"

/* Of PbGrantProvider, by name. */
GPtrArray *providers_list(void);

/* NULL if there is none. Free it with pb_free. */
PbGrantProvider *provider_find(const char *name);
