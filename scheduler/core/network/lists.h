/* Lists of entries, as they are stored: canonical, sorted and without repeats. */
#pragma once

#include "common/network/bundle.h"

enum list_kind {
    LIST_OF_ENTRIES, /* and of bundles */
    LIST_OF_RANGES,
    LIST_OF_SERVERS, /* ADDRESS[:PORT], which keep their order */
    LIST_OF_HOSTS,   /* single names or addresses */
};

/* Rewrites a repeated field of a message from pb_copy. `what` is the field's name. */
bool list_tidy(const char *what, enum list_kind kind, char **words, size_t *count, GError **err);
#define LIST_TIDY(message, field, kind, err)                                                       \
    list_tidy(#field, kind, (message)->field, &(message)->n_##field, err)

/* With the bundles spelled out. */
GPtrArray *list_expand(struct word_list list, const struct bundle_sources *sources);

/*
 * A copy of `old` in which the fields named in `clear` are unset, and those that `changes` sets are
 * replaced. The changes may be NULL.
 */
void *message_patch(const void *old, const void *changes, struct word_list clear, GError **err);
