/* Frees the store of the templates that the scheduler names, and of the layers that no other has.
 */
#include "common/store/store.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/templates/make.h"

struct sweep {
    const PbSweepOrder *order;
    int64_t until_us; /* monotonic; after it, templates may be made again */
};

static bool delete_in_time(const struct sweep *sweep, const char *prefix, const char *digest,
                           GError **err)
{
    g_autofree char *key = g_strconcat(prefix, "/", digest, NULL);

    if (g_get_monotonic_time() >= sweep->until_us)
        return fail(err, CODE_DEADLINE_EXCEEDED, "the store is too slow to be swept in one go");
    return store_delete(key, err);
}

/* A manifest that cannot be read might name any layer, so it stops the sweep. */
static bool find_used(GHashTable *layers, GError **err)
{
    g_auto(GStrv) digests = store_list(MANIFESTS_PREFIX, err);

    for (char **digest = digests; digest && *digest; digest++) {
        g_autoptr(PbTemplateManifest) manifest = template_manifest(*digest, err);

        if (!manifest)
            return false;
        for (size_t i = 0; i < manifest->n_layers; i++)
            g_hash_table_add(layers, g_strdup(manifest->layers[i]->digest));
    }
    return digests != NULL;
}

static bool sweep_store(void *arg, GError **err)
{
    const struct sweep *sweep = arg;
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < sweep->order->n_digests; i++)
        if (!delete_in_time(sweep, MANIFESTS_PREFIX, sweep->order->digests[i], err))
            return false;
    g_auto(GStrv) layers = store_list(LAYERS_PREFIX, err);
    if (!layers || !find_used(used, err))
        return false;
    for (char **layer = layers; *layer; layer++)
        if (!g_hash_table_contains(used, *layer) &&
            !delete_in_time(sweep, LAYERS_PREFIX, *layer, err))
            return false;
    return template_forget_imports(err);
}

PbNothing *serve_sweep_templates(sandbox *target, const PbSweepOrder *request, GError **err)
{
    int64_t left_ms = MIN(fiber_deadline() - now_ms(), INT32_MAX);
    struct sweep sweep = { request, g_get_monotonic_time() + left_ms * 1000 };

    return fiber_offload(sweep_store, &sweep, err) ? pb_copy(&(PbNothing)PB_INIT(Nothing)) : NULL;
}
