#include "scheduler/core/store/roots.h"

/* One a line. */
const roots_fn root_sources[] = {
    NULL,
};

void roots_add(roots *self, const struct tenant *tenant, const PbSavedState *state)
{
}
