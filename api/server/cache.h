/* Answers from the scheduler, up to a size; the least recently used go first. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Set size_max and zero the rest. */
struct cache {
    size_t size_max;
    /* Grows whenever something is forgotten. An answer asked for before that may be stale. */
    uint64_t generation;

    size_t size;
    GHashTable *by_question;
    GHashTable *by_subject;
    GQueue recent;
};

/* Borrowed until the next change; NULL if absent. */
GBytes *cache_get(struct cache *self, const char *question);

/* subject is the id of the sandbox that the answer is about. */
void cache_put(struct cache *self, const char *question, const char *subject, GBytes *answer);

void cache_forget(struct cache *self, const char *subject);
void cache_forget_all(struct cache *self);

/* For the metrics. name is "keys" or "routes". */
void cache_count_lookup(const char *name, bool hit);
