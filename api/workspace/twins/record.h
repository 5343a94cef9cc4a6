/* The stamps that each path had on both sides when they last agreed. It is a file in a sandbox. */
#pragma once

#include "api/calls/peer.h"

enum side {
    SIDE_OWN,
    SIDE_SHARED
};

struct agreed {
    uint64_t path_hash;
    uint64_t stamps[2]; /* by side; both 0 if they never did */
};

typedef struct merge_record merge_record;

merge_record *record_new(void);

/* A file that is absent, or is no record, gives an empty one. */
merge_record *record_load(const struct peer *peer, char *file, GError **err);
void record_free(merge_record *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(merge_record, record_free)

/* Never NULL, and good for as long as the record. */
struct agreed *record_of(merge_record *self, const char *path);

/* Keeps only these paths, and writes nothing if that is what was loaded. */
bool record_save(merge_record *self, const GPtrArray *paths, const struct peer *peer, char *file,
                 GError **err);
