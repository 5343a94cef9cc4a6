/* What a machine needs in order to run guests. */
#pragma once

#include "api/cli/local/plan.h"

struct host_check {
    const char *name;
    /* Returns what it found. A failure names the remedy. */
    char *(*run)(const plan *wanted, GError **err);
    bool advisory; /* a local cluster works without it */
};

/* Ends with a row of zeros. */
extern const struct host_check host_checks[];
