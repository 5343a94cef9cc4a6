#include "scheduler/core/store/roots.h"

#include "common/pki/space.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/secrets.h"
#include "scheduler/core/snapshots/shelf.h"
#include "scheduler/core/templates/catalog.h"
#include "scheduler/core/volumes/volumes.h"

static void template_roots(const core *c, roots *into);

/* One a line. */
static const roots_fn root_sources[] = {
    snapshot_roots,
    template_roots,
    volumes_roots,
    rest_roots,
};

/* Whatever a tenant wants may rest in everyone's space too, so that set has every digest. */
struct roots {
    const core *c;
    GHashTable *by_tenant; /* sets of digests; everyone's is under NULL */
};

static GHashTable *set_of(roots *self, const struct tenant *tenant)
{
    GHashTable *set = g_hash_table_lookup(self->by_tenant, tenant);

    if (!set) {
        set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(self->by_tenant, (void *)tenant, set);
    }
    return set;
}

static void want(roots *self, const struct tenant *tenant, const char *digest)
{
    if (!digest || !*digest || g_hash_table_contains(set_of(self, tenant), digest))
        return;
    g_hash_table_add(set_of(self, tenant), g_strdup(digest));
    g_hash_table_add(set_of(self, NULL), g_strdup(digest));
}

void roots_add(roots *self, const struct tenant *tenant, const PbSavedState *state)
{
    if (!state)
        return;
    want(self, tenant, state->digest);
    want(self, tenant, state->template_digest);
}

static void want_named(roots *self, const struct tenant *tenant)
{
    g_autoptr(GPtrArray) all = documents_list(self->c, tenant ? tenant->name : EVERYONE,
                                              PB_DOCUMENT_TEMPLATE, "", SIZE_MAX);

    for (unsigned i = 0; i < all->len; i++)
        want(self, tenant, ((const PbDocument *)all->pdata[i])->template_->digest);
}

/* Looking now and then costs less than counting at each create would. */
static void template_roots(const core *c, roots *into)
{
    GHashTableIter each;

    want_named(into, NULL);
    g_hash_table_iter_init(&each, c->tenants);
    for (struct tenant *tenant; g_hash_table_iter_next(&each, NULL, (void **)&tenant);)
        want_named(into, tenant);
    g_hash_table_iter_init(&each, c->sandboxes);
    for (struct sandbox *one; g_hash_table_iter_next(&each, NULL, (void **)&one);)
        if (!sandbox_is_final(one))
            want(into, one->tenant, one->digest);
}

roots *roots_gather(const core *c)
{
    roots *self = g_new(roots, 1);

    *self =
        (roots){ c, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref) };
    set_of(self, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(root_sources); i++)
        root_sources[i](c, self);
    return self;
}

void roots_free(roots *self)
{
    g_hash_table_unref(self->by_tenant);
    g_free(self);
}

bool roots_have(const roots *self, const char *digest)
{
    return g_hash_table_contains(g_hash_table_lookup(self->by_tenant, NULL), digest);
}

static PbWantedRoots *name_roots(const struct space *space, GHashTable *digests)
{
    g_autofree uint64_t *starts = g_new(uint64_t, g_hash_table_size(digests));
    PbWantedRoots wanted = PB_INIT(WantedRoots);
    GHashTableIter each;

    g_hash_table_iter_init(&each, digests);
    for (char *digest; g_hash_table_iter_next(&each, (void **)&digest, NULL);) {
        stored_name name = space_root(space, digest);

        starts[wanted.n_roots++] = name_start(&name);
    }
    wanted.space = (char *)space->name.text;
    wanted.roots = starts;
    return pb_copy(&wanted);
}

PbSweepOrder *roots_order(const roots *self)
{
    g_autoptr(GPtrArray) spaces = g_ptr_array_new_with_free_func(pb_free);
    PbSweepOrder order = PB_INIT(SweepOrder);
    struct space space = { 0 };
    GHashTableIter each;
    void *tenant, *digests;

    g_hash_table_iter_init(&each, self->by_tenant);
    while (g_hash_table_iter_next(&each, &tenant, &digests)) {
        g_autoptr(PbSavedKeys) keys = saved_keys(self->c, tenant);

        space_open(&space, keys, false, NULL);
        g_ptr_array_add(spaces, name_roots(&space, digests));
    }
    order.cluster = space.cluster.text;
    order.spaces = (PbWantedRoots **)spaces->pdata;
    order.n_spaces = spaces->len;
    return pb_copy(&order);
}
