/* Holds a pack from a sandbox apart from the repository until all of it has been checked. */
#pragma once

#include "api/cli/checkouts/repo.h"

#define PACK_BYTES_MAX ((uint64_t)1 << 30)

/*
 * Adds its objects to the repository, if they are well formed, within the limits, and all that
 * leads from the commit `tip` to `known`: lines of ^ID, the commits that the sandbox is known to
 * have. So it cannot lay claim to an object that it was never given.
 */
bool quarantine_admit(const repo *into, const char *folder, int pack, const char *tip,
                      const char *known, GError **err);
