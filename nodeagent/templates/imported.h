/*
 * What a tenant's images have already been turned into, so that a layer that they share is pulled
 * and converted once. Each tenant has its own keys: a digest in a manifest proves nothing, so no
 * tenant's image can claim or spoil another's layer. Equal layers are still stored once.
 *
 * All but the first block.
 */
#pragma once

#include "nodeagent/templates/make.h"

/* One for each layer. It stands for the layer and all beneath it. */
GStrv imported_keys(const char *tenant, const PbImportResult *image);

/* Also copies its outline to that new file. NULL if it must be converted. */
PbImportedLayer *imported_find(const char *key, int outline);

/* Puts a layer in the store, unless its file is empty, with its outline. */
PbImportedLayer *imported_add(const char *key, int layer, int outline, GError **err);
