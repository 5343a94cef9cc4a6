/* What E2B's daemon and code interpreter serve inside a sandbox, translated to paddock.v1. */
#pragma once

#include "api/compat/e2b/base/visit.h"

/* Answers it, or drops the connection if the sandbox ends in the middle of the answer. */
void envd_serve(const struct e2b_visit *visit);
