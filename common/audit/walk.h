/* Checks a chain in the store, entry by entry. It blocks, and any thread may do it. */
#pragma once

#include "common/audit/batch.h"

struct walk {
    const struct chain *chain;
    struct head anchor; /* zeros if it has none */
    int64_t first_hour; /* earlier ones have expired */

    struct head at; /* where to go on from, and then how far it has got */
    bool shaken;    /* the same: what follows a fault is not blamed for it too */
    int64_t budget; /* it pauses once it has read this many bytes, which it takes from here */

    bool finished;
    uint64_t entries, unanchored, expired;
    GPtrArray *faults; /* of text, for the caller to make and free */
    GArray *links;     /* optional: gets a struct link_in_chain for each batch */
    uint64_t source;   /* of the last batch */

    struct head landmark; /* optional: an earlier anchor, which it must pass through as well */
};

/* Fails only if the store cannot be read. */
bool walk_chain(struct walk *self, GError **err);
