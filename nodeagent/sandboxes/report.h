/* Tells the scheduler what has changed. Reports are gathered, and sent again until they arrive. */
#pragma once

#include "nodeagent/guests/memory_image.h"

void reports_start(void);

PbHeld *held_new(const PbPlacement *placement, PbSandboxState state, bool ended);

void report_sandbox(const PbPlacement *placement, PbSandboxState state, bool ended);
void report_fenced(const char *file);
void report_pool(const struct size_class *class, uint32_t ready);

/* Waits until all that was reported so far has arrived, but briefly, and not without a link. */
void reports_settle(void);
