/* Templates in the store: a manifest, which is a root, and its layers, which are parts. */
#pragma once

#include "common/base/method.h"
#include "nodeagent/host/digest.h"

#define MANIFEST_VERSION 1
#define LAYERS_MAX 127

struct space;

/* Checks the bytes against the digest, unless that is a folder's name, and then what they say. */
PbTemplateManifest *manifest_unpack(const char *digest, GBytes *bytes, GError **err);

/* Of all its layers. */
uint64_t manifest_size(const PbTemplateManifest *manifest);

/* The rest block. */

/* From the tenant's space, or else from everyone's. Sets *space to that one. */
PbTemplateManifest *template_manifest(const PbSavedKeys *keys, const char *digest,
                                      struct space *space, GError **err);

/*
 * Under that digest, with `notes` to keep. A layer that the store lacks is taken from `files`,
 * which may be NULL.
 */
bool manifest_put(const struct space *space, const char *digest, const PbTemplateManifest *manifest,
                  char *const *files, const GArray *notes, GError **err);

char *manifest_digest(const PbTemplateManifest *manifest);

/* Puts a file in the store, under the digest that it is found to have. */
PbTemplateLayer *layer_put(const struct space *space, int file, PbLayerFormat format, GError **err);

/* A manifest from the image folder, with each of those files put in the store as its layer. */
PbTemplateManifest *manifest_with_layers(const struct space *space, const PbTemplateManifest *built,
                                         char *const *files, GError **err);
