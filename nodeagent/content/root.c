#include "nodeagent/content/root.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/store/store.h"
#include "nodeagent/content/damage.h"
#include "nodeagent/content/turns.h"

#define PASSES_MAX 8
#define WHOLE_KEPT_US (10 * G_TIME_SPAN_MINUTE)

/* Parts lately found whole, so that a template is not looked over at every snapshot. */
static struct {
    GMutex lock;
    GHashTable *keys;
    int64_t since_us;
} whole;

static bool is_whole(const char *key, bool note_it)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&whole.lock);

    if (!whole.keys || g_get_monotonic_time() - whole.since_us > WHOLE_KEPT_US) {
        g_clear_pointer(&whole.keys, g_hash_table_unref);
        whole.keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        whole.since_us = g_get_monotonic_time();
    }
    if (note_it)
        g_hash_table_add(whole.keys, g_strdup(key));
    return g_hash_table_contains(whole.keys, key);
}

static bool mend(const struct space *space, const struct root_part *part, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (part_check(space, part->digest, &error))
        return true;
    scoped_fd int file = part->path && is_lost(error) ? open(part->path, O_RDONLY | O_CLOEXEC) : -1;
    return file < 0 ? fail_with(err, error) : part_put(space, part->digest, file, err);
}

static bool ensure(const struct space *space, const struct root_part *part, const char *turns,
                   GError **err)
{
    stored_name name = part_name(space, part->digest);
    g_autofree char *key = object_key(space, ENTRIES, &name);
    g_autofree char *as_of = g_strconcat(key, " ", turns, NULL);

    return (is_whole(as_of, false) && store_size(key, &(uint64_t){ 0 }, NULL)) ||
           (mend(space, part, err) && is_whole(as_of, true));
}

static bool put_once(const struct space *space, const struct root *root, const char *turns,
                     GError **err)
{
    stored_name name = space_root(space, root->digest);
    g_autofree char *key = object_key(space, ROOTS, &name);
    g_autofree char *unwanted = g_strconcat(key, UNWANTED_SUFFIX, NULL);
    g_autoptr(entry) self = entry_new(root->manifest);

    for (size_t i = 0; i < root->count; i++) {
        stored_name link = part_name(space, root->parts[i].digest);

        if (!ensure(space, &root->parts[i], turns, err))
            return false;
        g_array_append_val(self->entries, link);
    }
    if (root->notes)
        g_array_append_vals(self->entries, root->notes->data, root->notes->len);
    return entry_put(space, ROOTS, &name, self, err) && store_delete(unwanted, err);
}

bool root_put(const struct space *space, const struct root *root, GError **err)
{
    if (!damage_clear(space, err))
        return false;
    for (int pass = 0; pass < PASSES_MAX; pass++) {
        g_autofree char *before = turns_await_calm(space, err);
        g_autofree char *after =
            before && put_once(space, root, before, err) ? turns_read(space, err) : NULL;

        if (!after || g_str_equal(before, after))
            return after != NULL;
    }
    return fail(err, CODE_UNAVAILABLE, "the store is being swept without pause; try again");
}

GBytes *root_get(const struct space *space, const char *digest, GError **err)
{
    stored_name name = space_root(space, digest);
    g_autoptr(entry) self = entry_get(space, ROOTS, &name, err);

    return self ? g_bytes_ref(self->body) : NULL;
}
