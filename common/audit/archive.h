/*
 * The log in the store, under audit/CLUSTER. Every call blocks, and any thread may make it.
 *
 *     chains/CHAIN/HOUR/FIRST-LAST-EARLIEST-LATEST   a segment, named by its entries and their
 * times index/GROUP/HOUR/CHAIN                         empty: that chain has entries for that group
 */
#pragma once

#include "common/audit/chain.h"

/* Tenants are hashed into groups, so that a writer adds a bounded number of marks in an hour. */
#define GROUP_ALL 256
#define GROUPS (GROUP_ALL + 1)

unsigned group_of(const char *tenant);

/* What a segment's name says. */
struct span {
    uint64_t first, last;
    int64_t earliest_us, latest_us;
};

/* Widens it, from zeros, to hold one more entry. */
void span_add(struct span *span, uint64_t sequence, int64_t time_us);

/* These give keys in the store. Without a chain's name, the folder that holds them all. */
char *archive_chain_key(const char *cluster_id, const char *name);
char *archive_index_key(const char *cluster_id, unsigned group);
char *archive_hour_key(const char *folder, int64_t hour);
char *archive_segment_key(const struct chain *chain, int64_t hour, const struct span *span);
char *archive_mark_key(const struct chain *chain, unsigned group, int64_t hour);

/* The hours in a chain's or a group's folder, as int64_t, oldest first. */
GArray *archive_hours(const char *folder, GError **err);

/* As struct span, in order, less those that a larger segment has taken the place of. */
GArray *archive_spans(const struct chain *chain, int64_t hour, GError **err);

/* NOT_FOUND if it has been joined to others since it was listed; DATA_LOSS if it is too large. */
GBytes *archive_read(const struct chain *chain, int64_t hour, const struct span *span,
                     GError **err);

/* For the chain's writer: joins that hour's small segments. */
bool archive_compact(const struct chain *chain, int64_t hour, GError **err);
