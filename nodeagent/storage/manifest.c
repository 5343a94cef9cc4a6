#include "nodeagent/storage/manifest.h"

#include <unistd.h>

#include "common/store/store.h"

#define BLOCK_SIZE 4096
#define REMEDY "; delete the template, and build or import it again"

static bool is_sound(const PbTemplateManifest *manifest)
{
    for (size_t i = 0; i < manifest->n_layers; i++) {
        const PbTemplateLayer *layer = manifest->layers[i];

        if (!is_digest(layer->digest) || !layer->size || layer->size % BLOCK_SIZE ||
            (layer->format != PB_LAYER_FORMAT_EROFS && layer->format != PB_LAYER_FORMAT_SQUASHFS))
            return false;
    }
    return manifest->version == MANIFEST_VERSION && manifest->n_layers > 0 &&
           manifest->n_layers <= LAYERS_MAX;
}

static bool check_manifest(const PbTemplateManifest *manifest, GError **err)
{
    return is_sound(manifest) || fail(err, CODE_FAILED_PRECONDITION,
                                      "the template is in a form that this version of Paddock "
                                      "does not know; upgrade the node");
}

PbTemplateManifest *manifest_unpack(const char *digest, GBytes *bytes, GError **err)
{
    g_autofree char *found = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);

    if (!g_str_equal(found, digest)) {
        fail(err, CODE_DATA_LOSS, "the manifest of the template %s is damaged" REMEDY, digest);
        return NULL;
    }
    g_autoptr(PbTemplateManifest) manifest = pb_unpack(PB_TYPE(TemplateManifest), bytes, err);
    return manifest && check_manifest(manifest, err) ? g_steal_pointer(&manifest) : NULL;
}

uint64_t manifest_size(const PbTemplateManifest *manifest)
{
    uint64_t size = 0;

    for (size_t i = 0; i < manifest->n_layers; i++)
        size += manifest->layers[i]->size;
    return size;
}

PbTemplateManifest *template_manifest(const char *digest, GError **err)
{
    g_autofree char *key = g_strconcat(MANIFESTS_PREFIX "/", digest, NULL);
    g_autoptr(GBytes) bytes = store_get(key, MESSAGE_MAX, err);

    return bytes ? manifest_unpack(digest, bytes, err) : NULL;
}

char *manifest_put(const PbTemplateManifest *manifest, GError **err)
{
    g_autoptr(GBytes) bytes = pb_pack(manifest);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_autofree char *key = g_strconcat(MANIFESTS_PREFIX "/", digest, NULL);

    if (!check_manifest(manifest, err) || !store_put(key, bytes, err))
        return NULL;
    /* Until a manifest named them, another node might have taken them for unused. */
    for (size_t i = 0; i < manifest->n_layers; i++) {
        if (!layer_is_stored(manifest->layers[i], NULL)) {
            fail(err, CODE_ABORTED, "a layer was deleted from the store meanwhile; try again");
            return NULL;
        }
    }
    return g_steal_pointer(&digest);
}

static char *key_of(const PbTemplateLayer *layer)
{
    return g_strconcat(LAYERS_PREFIX "/", layer->digest, NULL);
}

PbTemplateLayer *layer_put(int file, PbLayerFormat format, GError **err)
{
    g_autofree char *digest = file_digest(file, err);
    PbTemplateLayer layer = PB_INIT(TemplateLayer);

    if (!digest)
        return NULL;
    layer.digest = digest;
    layer.size = lseek(file, 0, SEEK_END);
    layer.format = format;
    g_autofree char *key = key_of(&layer);
    return store_put_file(key, file, err) ? pb_copy(&layer) : NULL;
}

bool layer_is_stored(const PbTemplateLayer *layer, GError **err)
{
    g_autofree char *key = key_of(layer);

    return store_size(key, &(uint64_t){ 0 }, err);
}

bool layer_get(const PbTemplateLayer *layer, int file, GError **err)
{
    g_autofree char *key = key_of(layer);
    g_autofree char *found = NULL;
    uint64_t size;

    if (!store_size(key, &size, err) ||
        (size == layer->size &&
         !(store_get_file(key, file, err) && (found = file_digest(file, err)))))
        return false;
    return g_strcmp0(found, layer->digest) == 0 ||
           fail(err, CODE_DATA_LOSS,
                "%s in the store is damaged; an operator must restore it, or remove it before the "
                "template is built or imported again",
                key);
}
