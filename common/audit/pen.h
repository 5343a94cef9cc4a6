/* Moves the spool's files into a chain in the store. It blocks: one thread at a time may use it. */
#pragma once

#include "common/audit/archive.h"

typedef struct pen {
    struct chain chain;
    PbOpenedChain *opened;
    struct head head;
    GArray *unanchored; /* of struct link_in_chain */
    uint64_t source;    /* the spool file that was shipped last */
    bool marked[GROUPS];
    unsigned pieces; /* shipped since the last compaction */
} pen;

/*
 * Goes on from the anchor, through whatever the store holds beyond it. Takes `opened`. Fails with
 * DATA_LOSS if the chain cannot be continued.
 */
pen *pen_resume(const char *name, PbOpenedChain *opened, GError **err);

/* Deletes the file once it is in the store. Fails with DATA_LOSS as above. */
bool pen_ship(pen *self, uint64_t file, GError **err);

void pen_free(pen *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pen, pen_free)
