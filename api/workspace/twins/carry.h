/* Moving entries between folders of two sandboxes. Nothing changes that is not as it was seen. */
#pragma once

#include "api/calls/peer.h"

/* The most entries for one call. */
#define CARRIED_MAX 1000

struct twin {
    struct peer reader;
    struct peer writer; /* whose user owns what is written */
    char *path;
};

struct carried {
    const char *path;
    uint64_t expected; /* the destination's stamp, or 0 for no entry */
    uint64_t source;   /* the stamp of what was read, or 0 if it has gone */
    uint64_t landed;   /* the destination's new stamp, or 0 if it was left alone */
};

/* Folders go without what they hold. With no `from`, the entries are removed. */
bool carry(const struct twin *from, const struct twin *to, struct carried *entries, size_t count,
           GError **err);

/* A digest of each entry's type and content. Sets only `source`. */
GPtrArray *carry_digests(const struct twin *from, struct carried *entries, size_t count,
                         GError **err);
