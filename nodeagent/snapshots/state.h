/* Saved states and their manifests. */
#pragma once

#include "nodeagent/storage/disk.h"

/*
 * Lists the parts that the manifest names, and keeps it. Those that are linked for `owner`, which
 * may be NULL, go back in the vault if it has dropped them.
 */
PbSavedState *state_keep(PbSavedManifest *manifest, const disk *owner, GError **err);

/* Of a version that this program knows. */
PbSavedManifest *state_open(const PbSavedState *state, const PbSavedKeys *keys, GError **err);
