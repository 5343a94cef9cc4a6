#include "nodeagent/content/sweep.h"

#include "common/store/store.h"
#include "nodeagent/content/crew.h"
#include "nodeagent/content/reach.h"
#include "nodeagent/content/turns.h"

/* In the order of their deletion. */
static const char *const kinds[] = { ROOTS, ENTRIES, PIECES };

struct sweep {
    struct space space; /* without keys */
    GHashTable *wanted; /* the starts of roots' names; NULL for a space that the order lacks */
    int64_t old_before; /* in seconds; it is taken as the order arrives */
    struct sweep_report *report;
    reach *reach;
};

struct deletion {
    const struct sweep *sweep;
    const turn *turn;
    const char *kind;
    const GArray *objects;
    _Atomic uint64_t freed_bytes;
    _Atomic bool unfinished;
};

#define OBJECT(array, i) (&g_array_index(array, struct store_object, i))

static void ask_again(const struct sweep *self, int64_t put_seconds)
{
    uint32_t seconds = CLAMP(put_seconds - self->old_before + 1, 1, G_MAXINT32);
    uint32_t *soonest = &self->report->again_seconds;

    *soonest = *soonest ? MIN(*soonest, seconds) : seconds;
}

static GArray *scan(const struct sweep *self, const char *kind, GError **err)
{
    g_autofree char *prefix = object_key(&self->space, kind, NULL);

    return store_scan(prefix, err);
}

static char *mark_of(const struct sweep *self, const stored_name *root)
{
    g_autofree char *key = object_key(&self->space, ROOTS, root);

    return g_strconcat(key, UNWANTED_SUFFIX, NULL);
}

static bool is_wanted(const struct sweep *self, const stored_name *root)
{
    return self->wanted && g_hash_table_contains(self->wanted, &(uint64_t){ name_start(root) });
}

/* Sets or clears its mark. `mark` is the one that it has, or NULL. */
static bool update_mark(const struct sweep *self, const stored_name *root,
                        const struct store_object *mark, GError **err)
{
    g_autofree char *key = mark_of(self, root);

    if (is_wanted(self, root))
        return !mark || store_delete(key, err);
    ask_again(self, mark ? mark->put_seconds : time(NULL));
    return mark || mark_put(key, err);
}

/* Gives the roots that stay. */
static GArray *judge_roots(const struct sweep *self, bool marking, unsigned *expired, GError **err)
{
    g_autoptr(GArray) objects = scan(self, ROOTS, err);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(stored_name));
    stored_name root;

    for (unsigned i = 0; objects && i < objects->len; i++)
        g_hash_table_insert(by_name, OBJECT(objects, i)->name, OBJECT(objects, i));
    for (unsigned i = 0; objects && i < objects->len; i++) {
        g_autofree char *name = g_strconcat(OBJECT(objects, i)->name, UNWANTED_SUFFIX, NULL);
        const struct store_object *mark = g_hash_table_lookup(by_name, name);

        if (!name_parse(OBJECT(objects, i)->name, &root))
            continue;
        if (mark && mark->put_seconds < self->old_before && !is_wanted(self, &root)) {
            ++*expired;
            continue;
        }
        if (marking && !update_mark(self, &root, mark, err))
            return NULL;
        g_array_append_val(kept, root);
    }
    return objects ? g_steal_pointer(&kept) : NULL;
}

/* A root's mark goes with it. What Paddock did not name is left alone. */
static bool is_garbage(const struct sweep *self, const struct store_object *object)
{
    size_t length = strlen(object->name);
    g_autofree char *stem = g_strndup(object->name, g_str_has_suffix(object->name, UNWANTED_SUFFIX)
                                                        ? length - strlen(UNWANTED_SUFFIX)
                                                        : length);
    stored_name name;

    return name_parse(stem, &name) && !reach_has(self->reach, &name) &&
           object->put_seconds < self->old_before;
}

static bool delete_one(size_t number, void *arg, GError **err)
{
    struct deletion *job = arg;
    const struct store_object *object = OBJECT(job->objects, number);

    if (!is_garbage(job->sweep, object))
        return true;
    if (turn_is_over(job->turn)) {
        job->unfinished = true;
        return false;
    }
    g_autofree char *prefix = object_key(&job->sweep->space, job->kind, NULL);
    g_autofree char *key = g_strconcat(prefix, "/", object->name, NULL);

    if (!store_delete(key, err))
        return false;
    job->freed_bytes += object->size;
    return true;
}

/* A root may have been put, or put again, since the last look. */
static bool delete_in_turn(struct sweep *self, const turn *own, GPtrArray *listings, GError **err)
{
    g_autoptr(GArray) kept = judge_roots(self, false, &(unsigned){ 0 }, err);

    if (!kept || !reach_follow(self->reach, kept, err))
        return false;
    for (unsigned i = 0; i < listings->len; i++) {
        struct deletion job = { self, own, kinds[i], listings->pdata[i] };
        bool ok = crew_each(delete_one, &job, job.objects->len, err);

        self->report->freed_bytes += job.freed_bytes;
        self->report->unfinished |= job.unfinished;
        if (!ok)
            return false;
    }
    return true;
}

static bool sweep_space(struct sweep *self, bool thorough, GError **err)
{
    g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    unsigned expired = 0, garbage = 0;
    g_autoptr(GArray) kept = judge_roots(self, true, &expired, err);

    if (kept && !kept->len && !self->wanted && !turns_forget(&self->space, self->old_before, err))
        return false;
    if (!kept || (!expired && !thorough))
        return kept != NULL;
    /* The slow work comes before the turn, which writers wait for. */
    if (!reach_follow(self->reach, kept, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        GArray *objects = scan(self, kinds[i], err);

        if (!objects)
            return false;
        g_ptr_array_add(listings, objects);
        for (unsigned j = 0; j < objects->len; j++)
            garbage += is_garbage(self, OBJECT(objects, j));
    }
    g_auto(turn) own = { 0 };

    return !garbage ||
           (turn_begin(&self->space, &own, err) && delete_in_turn(self, &own, listings, err) &&
            turn_end(&self->space, &own, err));
}

static GHashTable *set_of(const PbWantedRoots *wanted)
{
    GHashTable *set = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (size_t i = 0; i < wanted->n_roots; i++)
        g_hash_table_add(set, &wanted->roots[i]);
    return set;
}

bool content_sweep(const PbSweepOrder *order, uint32_t grace_seconds, struct sweep_report *report,
                   GError **err)
{
    int64_t old_before = time(NULL) - grace_seconds;
    g_autoptr(GHashTable) by_space = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *folder = g_strconcat(SPACES_PREFIX "/", order->cluster, NULL);
    g_autoptr(GError) first = NULL;
    stored_name cluster, name;

    if (!name_parse(order->cluster, &cluster))
        return fail(err, CODE_INVALID_ARGUMENT, "the order to sweep names no cluster");
    for (size_t i = 0; i < order->n_spaces; i++)
        g_hash_table_insert(by_space, order->spaces[i]->space, order->spaces[i]);
    g_auto(GStrv) spaces = store_list(folder, err);
    for (char **space = spaces; space && *space; space++) {
        if (!name_parse(*space, &name))
            continue;
        const PbWantedRoots *listed = g_hash_table_lookup(by_space, *space);
        g_autoptr(GHashTable) wanted = listed ? set_of(listed) : NULL;
        struct sweep self = {
            { name_spell(&cluster), name_spell(&name) }, wanted, old_before, report
        };
        g_autoptr(reach) reached = self.reach = reach_new(&self.space);

        sweep_space(&self, order->thorough, first ? NULL : &first);
    }
    return spaces && (!first || fail_with(err, first));
}
