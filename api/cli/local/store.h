/* The store of a local cluster. These need the home to be entered. */
#pragma once

#include "api/cli/local/plan.h"

/* Keeps the AWS variables' credentials for the programs, which get no environment. */
bool local_store_keep_credentials(const plan *wanted, GError **err);

/* As the programs are given it. */
char *local_store_setting(const plan *wanted);

/* Needs root. */
bool local_store_check(const plan *wanted, GError **err);
