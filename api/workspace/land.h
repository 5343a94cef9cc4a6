/*
 * The only code that changes the local folder. It follows no link, and replaces or removes only
 * what is as it was when it was last synced.
 */
#pragma once

#include "api/workspace/sync.h"

/* Downloads these files and links. `total` is their bytes, for the progress. */
bool land_files(struct sync *self, const GPtrArray *paths, uint64_t total, GError **err);

/* If something else is in its place, what it holds will land beside that. */
bool land_folder(struct sync *self, const char *path, GError **err);

/* Of the entry at this path, with all that it holds. Drops it from the index. */
bool land_removal(struct sync *self, const char *path, GError **err);
