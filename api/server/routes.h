/* Whose a key is and where a sandbox lives: asked of the scheduler, and remembered. */
#pragma once

#include "common/base/method.h"

/* authorization is the header's value, or NULL. */
PbCaller *directory_authenticate(const char *authorization, GError **err);

/* Sets *remembered if the scheduler was not asked. */
PbAcquireResponse *directory_acquire(const PbCaller *caller, const PbAcquireRequest *request,
                                     bool *remembered, GError **err);

void directory_forget_sandbox(const char *id);
