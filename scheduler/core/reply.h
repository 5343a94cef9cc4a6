/* The parts that replies are made of. */
#pragma once

#include "scheduler/core/state.h"

#define PAGE_SIZE_MAX 1000

/* Lends a GPtrArray to a message's repeated field. */
#define LIST_LEND(message, field, array)                                                           \
    ((message)->n_##field = (array)->len, (message)->field = (void *)(array)->pdata)

PbTimestamp timestamp_of(int64_t us);
PbHoldings holdings_of(struct amount amount);

/* A list of messages that ends early rather than outgrow a reply. */
typedef struct {
    GPtrArray *items;
    unsigned size;
    size_t bytes;
} page;

/* The size is as asked for: 0 is the most. */
page page_begin(uint32_t size);
bool page_is_full(const page *self);

/* Takes the item, which must suit pb_free. */
void page_add(page *self, void *item);
void page_clear(page *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(page, page_clear)

/*
 * Fills a page from a table, in the order of its keys, from after the token. `describe` may give
 * NULL to leave a value out. Returns the next token, borrowed.
 */
char *page_by_name(page *self, GHashTable *table, const char *token,
                   void *(*describe)(const void *value));

/* For lists by age. A token is the time of the last item, so it still works once that is gone. */
char *page_token_after(int64_t created_us);

/* Leaves the time as it is for an empty token. */
bool page_token_read(const char *token, int64_t *created_us, GError **err);

/* For lists that may run backwards. The first gives the last node that is less than the key. */
GTreeNode *tree_before(GTree *tree, const void *key);
GTreeNode *tree_step(GTreeNode *node, bool backwards);
