#include "scheduler/core/placement.h"

#include "scheduler/core/settings.h"

#define CANDIDATES 4
/* A node that refuses for a reason we cannot see, such as its disk, would look the emptiest. */
#define REFUSAL_MEMORY_MS 1000

/* How near a node comes to taking a sandbox; later is nearer. */
enum fit {
    FIT_NO_NODE,
    FIT_NO_TEMPLATE,
    FIT_TOO_MANY_CPUS,
    FIT_TOO_MUCH_MEMORY,
    FIT_TOO_MUCH_DISK,
    FIT_UNLINKED,
    FIT_SLOTS_TAKEN,
    FIT_CPUS_TAKEN,
    FIT_MEMORY_TAKEN,
    FIT_YES,
};

struct wish {
    const PbSettings *settings;
    struct size size;
    const GSList *refused;
};

static const char *digest_on(const struct node *node, const char *template)
{
    for (size_t i = 0; i < node->facts->n_templates; i++)
        if (g_str_equal(node->facts->templates[i]->name, template))
            return node->facts->templates[i]->digest;
    return NULL;
}

static struct size largest_on(const struct node *node)
{
    const PbCapacity *has = node->facts->capacity;

    return (struct size){ MIN(has->max_cpu_millis, has->cpu_millis),
                          MIN(has->max_memory_mib, has->memory_mib), has->max_disk_mib };
}

static enum fit fit_on(const struct node *node, const struct wish *wish)
{
    if (!node->facts)
        return FIT_NO_NODE;
    const PbCapacity *has = node->facts->capacity;
    struct size largest = largest_on(node);

    if (!digest_on(node, wish->settings->template_))
        return FIT_NO_TEMPLATE;
    if (wish->size.cpu_millis > largest.cpu_millis)
        return FIT_TOO_MANY_CPUS;
    if (wish->size.memory_mib > largest.memory_mib)
        return FIT_TOO_MUCH_MEMORY;
    if (wish->size.disk_mib > largest.disk_mib)
        return FIT_TOO_MUCH_DISK;
    if (!node->link || g_slist_find((GSList *)wish->refused, node))
        return FIT_UNLINKED;
    if (node->count >= has->sandboxes)
        return FIT_SLOTS_TAKEN;
    if (node->cpu_millis + wish->size.cpu_millis > has->cpu_millis)
        return FIT_CPUS_TAKEN;
    if (node->memory_mib + wish->size.memory_mib > has->memory_mib)
        return FIT_MEMORY_TAKEN;
    return FIT_YES;
}

static struct pool *warm_pool(const struct node *node, const PbSettings *settings)
{
    const char *digest = digest_on(node, settings->template_);
    uint32_t vcpus = (settings_size(settings).cpu_millis + 999) / 1000;

    for (unsigned i = 0; i < node->pools->len; i++) {
        struct pool *pool = &g_array_index(node->pools, struct pool, i);

        if (pool->ready && pool->vcpus == vcpus && pool->memory_mib == settings->memory_mib &&
            g_str_equal(pool->digest, digest))
            return pool;
    }
    return NULL;
}

/* A warm guest outweighs any amount of room, and a recent refusal outweighs both. */
static double score(const core *c, const struct node *node, const struct wish *wish)
{
    const PbCapacity *has = node->facts->capacity;
    double load = MAX((double)node->cpu_millis / (double)has->cpu_millis,
                      (double)node->memory_mib / (double)has->memory_mib);
    bool refusing = node->refused_ms && c->now_ms - node->refused_ms < REFUSAL_MEMORY_MS;

    return (warm_pool(node, wish->settings) ? 1 : 0) - load - (refusing ? 2 : 0);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *list_templates(const core *c)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned count;

    for (unsigned i = 0; i < c->linked->len; i++) {
        const PbRegisterRequest *facts = ((struct node *)c->linked->pdata[i])->facts;

        for (size_t j = 0; j < facts->n_templates; j++)
            g_hash_table_add(names, facts->templates[j]->name);
    }
    g_autofree char **sorted = (char **)g_hash_table_get_keys_as_array(names, &count);
    qsort(sorted, count, sizeof *sorted, by_text);
    return count ? g_strjoinv(", ", sorted) : g_strdup("none");
}

/* The nearest that any node comes, and the most that such nodes could hold. */
static enum fit nearest_fit(const core *c, const struct wish *wish, struct size *most)
{
    enum fit nearest = FIT_NO_NODE;
    GHashTableIter each;

    g_hash_table_iter_init(&each, c->nodes);
    for (struct node *node; g_hash_table_iter_next(&each, NULL, (void **)&node);) {
        enum fit fit = fit_on(node, wish);

        if (fit < nearest || fit == FIT_NO_NODE)
            continue;
        struct size largest = largest_on(node);
        if (fit > nearest)
            *most = largest;
        nearest = fit;
        *most = (struct size){ MAX(most->cpu_millis, largest.cpu_millis),
                               MAX(most->memory_mib, largest.memory_mib),
                               MAX(most->disk_mib, largest.disk_mib) };
    }
    return nearest;
}

static bool fail_too_large(GError **err, const char *what, double asked, double most,
                           const char *unit)
{
    return fail(err, CODE_INVALID_ARGUMENT,
                "%s: %.10g%s is more than any node can give a sandbox; the largest possible is "
                "%.10g%s",
                what, asked, unit, most, unit);
}

static bool fail_full(GError **err, double asked, const char *what)
{
    return fail(err, CODE_RESOURCE_EXHAUSTED,
                "the cluster is full: no node has %.10g %s free; destroy sandboxes that you no "
                "longer need, or add a node",
                asked, what);
}

static bool explain(const core *c, const struct wish *wish, GError **err)
{
    const PbSettings *asked = wish->settings;
    struct size most = { 0 };
    g_autofree char *templates = NULL;

    switch (c->linked->len ? nearest_fit(c, wish, &most) : FIT_NO_NODE) {
    case FIT_NO_TEMPLATE:
        templates = list_templates(c);
        return fail(err, CODE_NOT_FOUND, "there is no template \"%.80s\"; the templates are: %s",
                    asked->template_, templates);
    case FIT_TOO_MANY_CPUS:
        return fail_too_large(err, "cpus", asked->cpus, most.cpu_millis / 1000.0, "");
    case FIT_TOO_MUCH_MEMORY:
        return fail_too_large(err, "memory", asked->memory_mib, most.memory_mib, " MiB");
    case FIT_TOO_MUCH_DISK:
        return fail_too_large(err, "disk", asked->disk_mib, most.disk_mib, " MiB");
    case FIT_SLOTS_TAKEN:
        return fail_full(err, 1, "sandbox slot");
    case FIT_CPUS_TAKEN:
        return fail_full(err, asked->cpus, "CPU");
    case FIT_MEMORY_TAKEN:
        return fail_full(err, asked->memory_mib, "MiB of memory");
    default:
        return fail(err, CODE_UNAVAILABLE,
                    "no node that could hold this sandbox is connected; try again, and if this "
                    "lasts, check that paddock-node is running");
    }
}

struct node *placement_choose(core *c, const PbSettings *settings, const GSList *refused,
                              GError **err)
{
    const struct wish wish = { settings, settings_size(settings), refused };
    unsigned count = c->linked->len;
    struct node *best = NULL;
    double best_score = 0;

    /* A shuffle, carried only as far as is needed. */
    for (unsigned i = 0; i < count && (i < CANDIDATES || !best); i++) {
        struct node **nodes = (struct node **)c->linked->pdata;
        struct node *node = nodes[g_rand_int_range(c->dice, (int)i, (int)count)];

        nodes[node->index] = nodes[i];
        nodes[i]->index = node->index;
        nodes[i] = node;
        node->index = i;
        if (fit_on(node, &wish) != FIT_YES)
            continue;
        double its_score = score(c, node, &wish);
        if (!best || its_score > best_score) {
            best = node;
            best_score = its_score;
        }
    }
    if (!best)
        explain(c, &wish, err);
    return best;
}

const char *placement_claim(struct node *node, const PbSettings *settings)
{
    struct pool *pool = warm_pool(node, settings);

    if (pool)
        pool->ready--;
    return digest_on(node, settings->template_);
}
