/* The steps of a Run that have files of their own. run.c has their order. */
#pragma once

#include "nodeagent/processes/run.h"

/* Points the run's package managers at the operator's mirrors, unless it has chosen others. */
bool run_use_mirrors(struct run *run, GError **err);

/* Returns once no run has a registry open, or is waiting to open one. */
bool run_await_installs(struct run *run, GError **err);

/* Installs the request's packages, if any, and then does the same. */
bool run_install(struct run *run, GError **err);

bool run_write_files(struct run *run, GError **err);
bool run_ensure(struct run *run, GError **err);
bool run_execute(struct run *run, GError **err);
bool run_read_files(struct run *run, GError **err);
