/*
 * A leader's writes, committed in order. Whatever is asked for while one transaction is out goes
 * in the next, so a lone write waits for nothing and a flood is batched.
 *
 * Each transaction requires the leader's key to be of our term and at the version that our last
 * transaction left, and moves that version on. So a deposed leader changes nothing, and a
 * transaction can be sent until it is answered: only one copy lands, and none can land late.
 */
#pragma once

#include "scheduler/etcd/election.h"

typedef struct writer writer;

struct writer_config {
    reign *reign; /* is ended if a transaction finds that it is over */
    /* That many more writes are durable. */
    void (*committed)(size_t count, void *arg);
    /* A transaction is late. It is still being tried. */
    void (*stalled)(const GError *cause, void *arg);
    void *arg;
    /* History that is older than this is compacted, at this interval. */
    int64_t history_ms;
};

writer *writer_start(const struct writer_config *config);

/* A NULL value deletes. A NULL key writes nothing, but is committed only if we still lead. */
void writer_add(writer *self, const char *key, GBytes *value);

/* The same, in the same order, but not counted in `committed`. */
void writer_put(writer *self, const char *key, GBytes *value);

/* Waits until all that has been asked for is durable, which also proves that we lead. */
bool writer_sync(writer *self, GError **err);

/* Puts off the next compaction, for a reader that is paging through an earlier revision. */
void writer_keep_history(writer *self);

/* No fiber may be waiting on it. What is not yet committed may or may not be. Accepts NULL. */
void writer_stop(writer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(writer, writer_stop)
