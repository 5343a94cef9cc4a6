/* Roots: the manifests of saved states and templates, each keeping its parts in the store. */
#pragma once

#include "nodeagent/content/part.h"

struct root_part {
    const char *digest;
    const char *path; /* of a copy, should the store lack it; may be NULL */
};

struct root {
    const char *digest;
    GBytes *manifest;
    const struct root_part *parts;
    size_t count;
    const GArray *notes; /* the names of further entries to keep; may be NULL */
};

/*
 * On success all of it is in the store, whatever sweeps have run meanwhile, and stays for at least
 * the grace period. Fails with NOT_FOUND or DATA_LOSS for a part of which there is no sound copy.
 */
bool root_put(const struct space *space, const struct root *root, GError **err);

/* Its manifest. */
GBytes *root_get(const struct space *space, const char *digest, GError **err);
