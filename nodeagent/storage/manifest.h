/* Templates in the store: a manifest that names layers, each object under its own digest. */
#pragma once

#include "common/base/method.h"
#include "nodeagent/host/digest.h"

#define MANIFESTS_PREFIX "manifests"
#define LAYERS_PREFIX "layers"

#define MANIFEST_VERSION 1
#define LAYERS_MAX 127

/* Checks the bytes against the digest, and then what they say. */
PbTemplateManifest *manifest_unpack(const char *digest, GBytes *bytes, GError **err);

/* Of all its layers. */
uint64_t manifest_size(const PbTemplateManifest *manifest);

/* The rest block. */

/* From the store. */
PbTemplateManifest *template_manifest(const char *digest, GError **err);

/* Gives its digest. Its layers must be in the store. */
char *manifest_put(const PbTemplateManifest *manifest, GError **err);

/* Puts a file in the store, under the digest that it is found to have. */
PbTemplateLayer *layer_put(int file, PbLayerFormat format, GError **err);

bool layer_is_stored(const PbTemplateLayer *layer, GError **err);

/* Copies it from the store to an empty file, and checks the copy. */
bool layer_get(const PbTemplateLayer *layer, int file, GError **err);
