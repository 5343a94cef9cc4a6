#include "nodeagent/content/reach.h"

#include "nodeagent/content/crew.h"

/* Names of all kinds are kept together: they never collide. */
struct reach {
    const struct space *space;
    GMutex lock;
    GHashTable *reached;
    GHashTable *read_roots;
    GArray *unread, *missing; /* entries */
};

struct wave {
    reach *reach;
    const char *kind;
    const GArray *names;
};

static unsigned hash_name(const void *name)
{
    return (unsigned)name_start(name);
}

static gboolean same_name(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(stored_name)) == 0;
}

static GArray *names_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(stored_name));
}

reach *reach_new(const struct space *space)
{
    reach *self = g_new(reach, 1);

    *self = (reach){
        .space = space,
        .reached = g_hash_table_new_full(hash_name, same_name, g_free, NULL),
        .read_roots = g_hash_table_new_full(hash_name, same_name, g_free, NULL),
        .unread = names_new(),
        .missing = names_new(),
    };
    g_mutex_init(&self->lock);
    return self;
}

void reach_free(reach *self)
{
    g_mutex_clear(&self->lock);
    g_hash_table_unref(self->reached);
    g_hash_table_unref(self->read_roots);
    g_array_unref(self->unread);
    g_array_unref(self->missing);
    g_free(self);
}

bool reach_has(const reach *self, const stored_name *name)
{
    return g_hash_table_contains(self->reached, name);
}

/* False if it was there. */
static bool add(GHashTable *set, const stored_name *name)
{
    return g_hash_table_add(set, g_memdup2(name, sizeof *name));
}

static bool read_links(size_t number, void *arg, GError **err)
{
    const struct wave *wave = arg;
    reach *self = wave->reach;
    const stored_name *name = &g_array_index(wave->names, stored_name, number);
    bool is_root = g_str_equal(wave->kind, ROOTS);
    g_autofree char *key = object_key(self->space, wave->kind, name);
    g_autoptr(GError) error = NULL;
    g_autoptr(entry) found = entry_get_links(key, &error);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);

    if (!found) {
        if (!is_root)
            g_array_append_val(self->missing, *name);
        return error->code == CODE_NOT_FOUND || fail_with(err, error);
    }
    if (is_root)
        add(self->read_roots, name);
    for (unsigned i = 0; i < found->pieces->len; i++)
        add(self->reached, &g_array_index(found->pieces, stored_name, i));
    for (unsigned i = 0; i < found->entries->len; i++)
        if (add(self->reached, &g_array_index(found->entries, stored_name, i)))
            g_array_append_val(self->unread, g_array_index(found->entries, stored_name, i));
    return true;
}

static bool read_all(reach *self, const char *kind, const GArray *names, GError **err)
{
    return crew_each(read_links, &(struct wave){ self, kind, names }, names->len, err);
}

bool reach_follow(reach *self, const GArray *roots, GError **err)
{
    g_autoptr(GArray) fresh = names_new();

    for (unsigned i = 0; i < roots->len; i++) {
        const stored_name *root = &g_array_index(roots, stored_name, i);

        add(self->reached, root);
        if (!g_hash_table_contains(self->read_roots, root))
            g_array_append_val(fresh, *root);
    }
    g_array_append_vals(self->unread, self->missing->data, self->missing->len);
    g_array_set_size(self->missing, 0);
    if (!read_all(self, ROOTS, fresh, err))
        return false;
    while (self->unread->len) {
        g_autoptr(GArray) names = self->unread;

        self->unread = names_new();
        if (!read_all(self, ENTRIES, names, err))
            return false;
    }
    return true;
}
