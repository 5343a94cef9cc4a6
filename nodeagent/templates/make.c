#include "nodeagent/templates/make.h"

#include "common/loop/fiber.h"
#include "nodeagent/templates/import.h"
#include "nodeagent/templates/recipe.h"

struct publication {
    const struct space *space;
    const char *digest;
    const PbTemplateManifest *manifest;
    const GArray *notes;
};

static bool publish(void *arg, GError **err)
{
    const struct publication *job = arg;
    g_autoptr(GError) error = NULL;

    if (manifest_put(job->space, job->digest, job->manifest, NULL, job->notes, &error))
        return true;
    /* Until a manifest named them, a sweep might have taken its layers for unused. */
    return error->code == CODE_NOT_FOUND
               ? fail(err, CODE_ABORTED, "a layer was deleted from the store meanwhile; try again")
               : fail_with(err, error);
}

char *template_make(const struct template_source *source, template_progress_fn progress, void *arg,
                    uint64_t *size, GError **err)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(stored_name));
    g_autoptr(PbTemplateManifest) manifest = source->recipe
                                                 ? recipe_build(source, progress, arg, err)
                                                 : import_image(source, progress, arg, notes, err);
    g_autofree char *digest = manifest ? manifest_digest(manifest) : NULL;

    if (!manifest ||
        !fiber_offload(publish, &(struct publication){ source->space, digest, manifest, notes },
                       err))
        return NULL;
    *size = manifest_size(manifest);
    return g_steal_pointer(&digest);
}
