/* The node's chain of the audit log. */
#pragma once

#include "common/pki/identity.h"

/* Before anything is recorded. */
bool auditing_start(const identity *own, GError **err);
