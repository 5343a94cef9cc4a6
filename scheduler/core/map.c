#include "scheduler/core/map.h"

#include "common/base/validate.h"

/* Most sandboxes have no labels, and share this. */
static map empty;

static int by_key(const void *a, const void *b)
{
    return strcmp((*(struct entry *const *)a)->key, (*(struct entry *const *)b)->key);
}

/* The map, its entries and their text are one allocation. */
static map *pack(struct entry *const *sorted, size_t count)
{
    size_t size = sizeof(map) + count * (sizeof(struct entry *) + sizeof(struct entry));

    for (size_t i = 0; i < count; i++)
        size += strlen(sorted[i]->key) + 1 + strlen(sorted[i]->value) + 1;
    map *self = g_rc_box_alloc(size);
    *self = (map){ count, (struct entry **)(self + 1) };
    struct entry *entries = (struct entry *)(self->entries + count);
    char *text = (char *)(entries + count);

    for (size_t i = 0; i < count; i++) {
        char *value = g_stpcpy(text, sorted[i]->key) + 1;

        entries[i] =
            (struct entry){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(SandboxLabelsEntry)), text, value };
        self->entries[i] = &entries[i];
        text = g_stpcpy(value, sorted[i]->value) + 1;
    }
    return self;
}

map *map_overlay(map under, map over)
{
    if (!under.count && !over.count)
        return &empty;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    size_t kept = 0;

    for (size_t i = 0; i < under.count + over.count; i++)
        g_ptr_array_add(all, i < under.count ? under.entries[i] : over.entries[i - under.count]);
    g_ptr_array_sort(all, by_key); /* stable */
    for (unsigned i = 0; i < all->len; i++)
        if (i + 1 == all->len || by_key(&all->pdata[i], &all->pdata[i + 1]) != 0)
            all->pdata[kept++] = all->pdata[i];
    return pack((struct entry **)all->pdata, kept);
}

map *map_sorted(map given)
{
    return map_overlay(empty, given);
}

map *map_ref(map *self)
{
    return self == &empty ? self : g_rc_box_acquire(self);
}

void map_unref(map *self)
{
    if (self != &empty)
        g_rc_box_release(self);
}

const char *map_get(map sorted, const char *key)
{
    const struct entry *probe = &(struct entry){ .key = (char *)key };
    struct entry *const *found =
        sorted.count ? bsearch(&probe, sorted.entries, sorted.count, sizeof probe, by_key) : NULL;

    return found ? (*found)->value : NULL;
}

const struct entry *map_lacks(map sorted, map wanted)
{
    for (size_t i = 0; i < wanted.count; i++)
        if (g_strcmp0(map_get(sorted, wanted.entries[i]->key), wanted.entries[i]->value) != 0)
            return wanted.entries[i];
    return NULL;
}

bool labels_check(const char *what, map labels, GError **err)
{
    if (!label_count_check(what, labels.count, err))
        return false;
    for (size_t i = 0; i < labels.count; i++)
        if (!label_check(what, labels.entries[i]->key, labels.entries[i]->value, err))
            return false;
    return true;
}

map *labels_change(map old, map set, char *const *removed, size_t removed_count, GError **err)
{
    if (!labels_check("labels", set, err))
        return NULL;
    g_autofree struct entry **entries = g_new(struct entry *, old.count);
    map kept = { 0, entries };

    for (size_t i = 0; i < old.count; i++) {
        size_t at = 0;

        while (at < removed_count && !g_str_equal(removed[at], old.entries[i]->key))
            at++;
        if (at == removed_count)
            entries[kept.count++] = old.entries[i];
    }
    g_autoptr(map) changed = map_overlay(kept, set);
    return labels_check("labels", *changed, err) ? g_steal_pointer(&changed) : NULL;
}
