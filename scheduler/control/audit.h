/* The scheduler's own chain of the audit log, and the deletion of what has expired. */
#pragma once

#include "scheduler/core/core.h"

/*
 * Call it whenever this scheduler begins to lead or to stand by, with a core that holds every
 * record, and with NULL before that core is freed. Only a leader anchors and deletes.
 */
void control_audit_use(core *loaded, bool leading);
