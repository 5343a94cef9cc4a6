/* Archives that tenants have uploaded. They have no name on the disk, so a crash leaves none. */
#pragma once

#include "common/base/error.h"

/* The caller's to close; -1 if there is none of that id. */
int upload_take(const char *id, GError **err);
