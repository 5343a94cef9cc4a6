/* Sandboxes in words. The table functions add rows of a label and its value. */
#pragma once

#include "api/cli/print.h"
#include "common/base/method.h"

#define EMULATION_WARNING "emulation is for development and is not a security boundary"

/* "512 MiB", "4 GiB". */
char *describe_size(uint64_t mib);

/* Its name, or its id if it has none. */
const char *describe_target(const PbSandbox *sandbox);

void describe_sandbox(table *rows, const PbSandbox *sandbox);
void describe_isolation(table *rows, const PbIsolation *isolation);

/* One row a sandbox, in columns. */
void describe_list_heading(table *rows);
void describe_list_row(table *rows, const PbSandbox *sandbox);
