/* The gateway's decisions: each sandbox's latest in memory, and all of them in the audit log. */
#pragma once

#include "common/base/method.h"

struct decisions;

void decisions_note(const PbEgressEvent *event);

/* The gateway may still tell of a sandbox for a moment after it has ended. */
void decisions_expect_late(const PbPlacement *ended);

void decisions_free(struct decisions *self);
