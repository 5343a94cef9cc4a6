/* Maps of text: labels and environments. */
#pragma once

#include "common/base/method.h"

/* An entry of any protobuf map<string, string>, which all have this layout. */
struct __attribute__((may_alias)) entry {
    ProtobufCMessage base;
    char *key, *value;
};

typedef struct map {
    size_t count;
    struct entry **entries;
} map;

/* Borrowing from a message's map field, and lending to one. */
#define MAP_OF(message, field) ((map){ (message)->n_##field, (struct entry **)(message)->field })
#define MAP_LEND(message, field, from)                                                             \
    ((message)->n_##field = (from)->count, (message)->field = (void *)(from)->entries)

/* A counted copy of both, sorted by key. A later value for a key wins. */
map *map_overlay(map under, map over);
map *map_sorted(map given);
map *map_ref(map *self);
void map_unref(map *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(map, map_unref)

/* NULL if it is absent. */
const char *map_get(map sorted, const char *key);

/* The first entry that is wanted and is absent or different, or NULL. */
const struct entry *map_lacks(map sorted, map wanted);

/* `what` is the field's name. */
bool labels_check(const char *what, map labels, GError **err);

/* Removes some labels and sets others, and checks the result. */
map *labels_change(map old, map set, char *const *removed, size_t removed_count, GError **err);
