/* The newest entries that a search has found so far: as many as fit in a page. */
#pragma once

#include "common/base/method.h"

/* Entries are in this order. `tie` is from the MAC, so it says nothing of other tenants' entries.
 */
struct moment {
    int64_t time_us;
    uint64_t tie;
};

int moment_compare(struct moment one, struct moment other);

typedef struct {
    GTree *entries;
    unsigned most;
    size_t bytes;
    struct moment dropped; /* the newest that did not fit; zeros if all have */
} finds;

finds finds_begin(uint32_t page_size);
void finds_clear(finds *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(finds, finds_clear)

/* Whether an entry of that moment could still be on the page. */
bool finds_want(const finds *self, struct moment moment);

/* Takes the entry. */
void finds_add(finds *self, struct moment moment, PbAuditEntry *entry);

/* Drops those of that moment and before. */
void finds_cut(finds *self, struct moment moment);

/* Newest first. Free only the array. */
GPtrArray *finds_list(const finds *self);
