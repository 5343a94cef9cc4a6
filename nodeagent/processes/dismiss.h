/* Has the scheduler end the companions that last only as long as a tagged command. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/*
 * For when a tagged command has ended, and when the sandbox's network is stated, which makes up
 * for whatever an earlier node process left undone. Does not wait. Accepts NULL.
 */
void companions_review(sandbox *principal);
