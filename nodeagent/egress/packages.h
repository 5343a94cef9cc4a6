/* The steps of a Run that concern registries. */
#pragma once

#include "nodeagent/processes/run.h"

/* Points the run's package managers at the operator's mirrors, unless it has chosen others. */
bool run_use_mirrors(struct run *run, GError **err);

/* Installs the request's packages, if any. It returns only when no registry is open for any run. */
bool run_install(struct run *run, GError **err);
