/* What only the node sees of a sandbox's life, for the audit log. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* `why` may be NULL. */
void witness(const sandbox *self, const char *what, const char *why);
