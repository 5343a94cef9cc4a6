/* The steps of a Run that write files before its command, and read them after it. */
#pragma once

#include "nodeagent/processes/run.h"

bool run_write_files(struct run *run, GError **err);
bool run_read_files(struct run *run, GError **err);
