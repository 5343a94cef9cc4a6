/* The store of a local cluster. All but the first need the home to be entered. */
#pragma once

#include "api/cli/local/plan.h"

/* Of --store, which may be NULL. Only its programs can tell whether it works. */
bool store_option_check(const char *setting, GError **err);

/* Keeps the AWS variables' credentials for the programs, which get no environment. */
bool local_store_keep_credentials(const plan *wanted, GError **err);

/* As the programs are given it. */
char *local_store_setting(const plan *wanted);

/* Needs root. */
bool local_store_check(const plan *wanted, GError **err);
