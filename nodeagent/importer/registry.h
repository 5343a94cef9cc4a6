/* One repository: https://github.com/opencontainers/distribution-spec */
#pragma once

#include "common/base/method.h"

/* The member that holds the manifest or index that the job's reference names. */
#define TOP_MEMBER "index.json"

/* Of a manifest, an index or a config. */
#define DOCUMENT_MAX ((size_t)4 << 20)

typedef struct registry registry;

/* Keeps the job's pointer. */
registry *registry_new(const PbImportJob *job, GError **err);
void registry_free(registry *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(registry, registry_free)

bool registry_fetch_top(registry *self, GError **err);

/* To its member, and checked. `kind` is "manifests" or "blobs". */
bool registry_fetch(registry *self, const char *kind, const char *digest, uint64_t size_max,
                    GError **err);
