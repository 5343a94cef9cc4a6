#include "nodeagent/storage/manifest.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/base/hex.h"
#include "nodeagent/content/root.h"

#define BLOCK_SIZE 4096
#define REMEDY "; delete the template, and build or import it again"

static bool is_sound(const PbTemplateManifest *manifest)
{
    for (size_t i = 0; i < manifest->n_layers; i++) {
        const PbTemplateLayer *layer = manifest->layers[i];

        if (!is_sha256(layer->digest) || !layer->size || layer->size % BLOCK_SIZE ||
            layer->size > INT64_MAX / LAYERS_MAX ||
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

    if (is_sha256(digest) && !g_str_equal(found, digest)) {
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

PbTemplateManifest *template_manifest(const PbSavedKeys *keys, const char *digest,
                                      struct space *space, GError **err)
{
    for (bool shared = false; space_open(space, keys, shared, err); shared = true) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) bytes = root_get(space, digest, &error);

        if (bytes)
            return manifest_unpack(digest, bytes, err);
        if (shared || error->code != CODE_NOT_FOUND) {
            fail_with(err, error);
            break;
        }
    }
    return NULL;
}

char *manifest_digest(const PbTemplateManifest *manifest)
{
    g_autoptr(GBytes) bytes = pb_pack(manifest);

    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
}

bool manifest_put(const struct space *space, const char *digest, const PbTemplateManifest *manifest,
                  char *const *files, const GArray *notes, GError **err)
{
    g_autoptr(GBytes) bytes = pb_pack(manifest);
    g_autofree struct root_part *parts = g_new(struct root_part, manifest->n_layers);

    for (size_t i = 0; i < manifest->n_layers; i++)
        parts[i] = (struct root_part){ manifest->layers[i]->digest, files ? files[i] : NULL };
    return check_manifest(manifest, err) &&
           root_put(space, &(struct root){ digest, bytes, parts, manifest->n_layers, notes }, err);
}

PbTemplateLayer *layer_put(const struct space *space, int file, PbLayerFormat format, GError **err)
{
    g_autofree char *digest = file_digest(file, err);
    PbTemplateLayer layer = PB_INIT(TemplateLayer);

    if (!digest)
        return NULL;
    layer.digest = digest;
    layer.size = lseek(file, 0, SEEK_END);
    layer.format = format;
    return part_check(space, digest, NULL) || part_put(space, digest, file, err) ? pb_copy(&layer)
                                                                                 : NULL;
}

PbTemplateManifest *manifest_with_layers(const struct space *space, const PbTemplateManifest *built,
                                         char *const *files, GError **err)
{
    g_autoptr(PbTemplateManifest) manifest = pb_copy(built);

    for (size_t i = 0; files[i]; i++) {
        scoped_fd int fd = open(files[i], O_RDONLY | O_CLOEXEC);
        PbTemplateLayer *layer = layer_put(space, fd, PB_LAYER_FORMAT_EROFS, err);

        if (!layer)
            return NULL;
        pb_free(manifest->layers[i]);
        manifest->layers[i] = layer;
    }
    return g_steal_pointer(&manifest);
}
