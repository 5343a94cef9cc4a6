/*
 * What a tenant's images have already been turned into, so that a layer that they share is pulled
 * and converted once. Each tenant's notes are in its own space: a digest in a manifest proves
 * nothing, so no tenant's image can claim or spoil another's layer. A note lasts as long as a
 * template keeps it.
 *
 * All but the first two block.
 */
#pragma once

#include "nodeagent/templates/make.h"

/* One for each layer. It stands for the layer and all beneath it. */
GStrv imported_keys(const struct space *space, const PbImportResult *image);

/* The name of that key's note. */
stored_name imported_note(const char *key);

/* Also copies its outline to that new file. NULL if it must be converted. */
PbImportedLayer *imported_find(const struct space *space, const char *key, int outline);

/* Puts a layer in the store, unless its file is empty, with its outline. */
PbImportedLayer *imported_add(const struct space *space, const char *key, int layer, int outline,
                              GError **err);
