/* Follows all that the cluster keeps in etcd: a paged list at one revision, then a watch. */
#pragma once

#include "scheduler/etcd/client.h"

struct follower {
    /* Forget every record: they are about to be listed. */
    void (*reset)(void *arg);
    /* The key is without its prefix, and a NULL value is a deletion. Failing is final. */
    bool (*apply)(const char *key, GBytes *value, void *arg, GError **err);
    /* The records are current, and another scheduler leads. May be said many times. */
    void (*standing_by)(void *arg);
    void *arg;
    /* Optional. A change to this key has all the records listed again. */
    const char *upheaval;
};

/* Set the first two, and zero the rest. */
typedef struct mirror {
    struct etcd *etcd;
    const struct follower *follower;
    int64_t revision; /* all up to here is applied; 0 until the list is whole */
    etcd_stream *watch;
    bool broken; /* the follower refused a record */
    struct {
        int64_t term; /* 0 if nobody leads */
        int64_t lease;
        char *holder;
    } leader;
} mirror;

/* Applies what comes next, waiting up to about a second. Unless broken, try again on failure. */
bool mirror_advance(mirror *self, GError **err);

void mirror_clear(mirror *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mirror, mirror_clear)
