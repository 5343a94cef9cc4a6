/*
 * The objects of a space. A root stands for a saved state or a template, and links to entries; an
 * entry links to further entries, and to the pieces of a part. All calls in this folder block.
 */
#pragma once

#include "common/pki/space.h"

#define ROOTS "roots"
#define ENTRIES "entries"
#define PIECES "pieces"
#define SWEEPS "sweeps"

/* Beside a root, from when a sweep first finds it unwanted. */
#define UNWANTED_SUFFIX ".unwanted"

#define PIECE_MAX ((size_t)4 << 20)

/* Only the space's own two names need be set. With no name, it is the prefix of that kind. */
char *object_key(const struct space *space, const char *kind, const stored_name *name);

/* An object that says nothing but its name and time. */
bool mark_put(const char *key, GError **err);

/* Does nothing if it is there. */
bool piece_put(const struct space *space, const stored_name *name, const void *data, size_t size,
               GError **err);
GBytes *piece_get(const struct space *space, const stored_name *name, GError **err);

typedef struct entry {
    GArray *entries, *pieces; /* of stored_name */
    GBytes *body;
} entry;

entry *entry_new(GBytes *body);
void entry_free(entry *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(entry, entry_free)

/* Replaces one that is damaged, and leaves a sound one. */
bool entry_put(const struct space *space, const char *kind, const stored_name *name,
               const entry *self, GError **err);

/* These fail with NOT_FOUND or DATA_LOSS. The second needs no key, and gives no body. */
entry *entry_get(const struct space *space, const char *kind, const stored_name *name,
                 GError **err);
entry *entry_get_links(const char *key, GError **err);

/* Whether putting the object anew would mend this. */
bool is_lost(const GError *error);

/* Since the process began, as they went to and came from the store. */
extern _Atomic uint64_t content_bytes_put, content_bytes_got;
