#include "nodeagent/templates/make.h"

#include "common/loop/fiber.h"
#include "nodeagent/templates/import.h"
#include "nodeagent/templates/recipe.h"

struct publication {
    const PbTemplateManifest *manifest;
    char *digest;
};

static bool publish(void *arg, GError **err)
{
    struct publication *job = arg;

    job->digest = manifest_put(job->manifest, err);
    return job->digest != NULL;
}

char *template_make(const struct template_source *source, template_progress_fn progress, void *arg,
                    uint64_t *size, GError **err)
{
    g_autoptr(PbTemplateManifest) manifest =
        (source->recipe ? recipe_build : import_image)(source, progress, arg, err);
    struct publication job = { manifest };

    if (!manifest || !fiber_offload(publish, &job, err))
        return NULL;
    *size = manifest_size(manifest);
    return job.digest;
}
