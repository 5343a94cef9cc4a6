/* Becoming the one leader, by holding a key under a lease. */
#pragma once

#include "scheduler/etcd/mirror.h"

#define ETCD_RETRY_MS 100

typedef struct reign {
    struct etcd *etcd;
    int64_t term;
    int64_t lease;
    fiber *keeper;
    int64_t confirmed_ms; /* when the lease was last known to be ours */
    bool over;            /* set by whoever learns that the key is no longer ours */
} reign;

/*
 * Follows the records, through any outage, until this process leads and has them all. `holder`
 * must be something that no other living scheduler can be, because a leader of that name is
 * deposed at once. That is safe even if it lives: it can commit nothing more.
 */
reign *election_win(struct etcd *etcd, const char *holder, const struct follower *follower,
                    GError **err);

/* Whether another may have been leading for this long without our hearing of it. */
bool reign_is_in_doubt(const reign *self, int64_t ms);

/* Gives up the lease, so that a successor need not wait for it. Accepts NULL. */
void reign_free(reign *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reign, reign_free)

/* Holds while that term lasts; for 0, while nobody leads. */
PbEtcdComparison leader_since(int64_t term);
