/* From what AddGrant is asked to the grant that it stores. */
#pragma once

#include "common/base/method.h"

/* Checks the request, and lays it over `old`, which may be NULL. No error quotes the value. */
PbGrant *grant_draft(const PbAddGrantRequest *request, const PbGrant *old, int64_t wall_us,
                     GError **err);
