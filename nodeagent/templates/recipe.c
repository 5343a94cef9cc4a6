#include "nodeagent/templates/recipe.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/base/program.h"
#include "common/daemon/log.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/storage/cache.h"
#include "nodeagent/templates/child.h"

#define RECIPE_SUFFIX ".recipe"

struct build {
    template_progress_fn progress;
    void *arg;
    char *complaint;
};

GStrv template_recipes(void)
{
    g_autofree char *folder = program_path("../share/paddock/templates");
    g_auto(GStrv) files = folder_list(folder);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (char **file = files; *file; file++) {
        if (g_str_has_suffix(*file, RECIPE_SUFFIX)) {
            *strrchr(*file, '.') = '\0';
            g_strv_builder_add(names, *file);
        }
    }
    return g_strv_builder_end(names);
}

/* What apt says may name the operator's proxies and mirrors, so it stays in the log. */
static void on_line(const char *line, void *arg)
{
    struct build *build = arg;

    log_info("%s", line);
    if (g_str_has_prefix(line, "Building "))
        build->progress(line, build->arg);
    if (g_str_has_prefix(line, "paddock-image: ") && !build->complaint)
        build->complaint = g_strdup(line);
}

static bool run_tool(const struct template_source *source, struct build *build, GError **err)
{
    scoped_fd int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const char *argv[] = { "paddock-image", source->anew ? "rebuild" : "ensure", (IMAGES_DIR),
                           source->recipe, NULL };
    int status;
    bool ran = child_run(&(struct child){ argv, environ, nothing, -1, on_line, .arg = build },
                         &status, err);
    g_autofree char *complaint = build->complaint;

    return ran && (status == 0 ||
                   fail(err, CODE_FAILED_PRECONDITION,
                        "the %s template was not built (%s); the node's log has the details",
                        source->recipe, complaint ?: "paddock-image failed"));
}

static void ignore_progress(const char *line, void *arg)
{
}

bool recipe_ensure(const char *name, GError **err)
{
    return run_tool(&(struct template_source){ .recipe = name }, &(struct build){ ignore_progress },
                    err);
}

struct publication {
    const struct space *space;
    const struct template *built;
    PbTemplateManifest *manifest;
};

static bool put_layers(void *arg, GError **err)
{
    struct publication *job = arg;
    char **files = job->built->files;

    job->manifest = manifest_with_layers(job->space, job->built->manifest, files, err);
    for (size_t i = 0; job->manifest && files[i]; i++)
        cache_link(job->manifest->layers[i], files[i]);
    return job->manifest != NULL;
}

PbTemplateManifest *recipe_build(const struct template_source *source,
                                 template_progress_fn progress, void *arg, GError **err)
{
    g_auto(GStrv) recipes = template_recipes();

    if (!g_strv_contains((const char *const *)recipes, source->recipe)) {
        fail(err, CODE_NOT_FOUND, "there is no recipe called \"%s\"", source->recipe);
        return NULL;
    }
    if (!run_tool(source, &(struct build){ progress, arg }, err))
        return NULL;
    g_autoptr(GHashTable) names = catalog_names();
    const struct template *built =
        catalog_find(g_hash_table_lookup(names, source->recipe) ?: source->recipe, err);
    if (!built)
        return NULL;
    struct publication job = { source->space, built };
    progress("Storing its layers", arg);
    return fiber_offload(put_layers, &job, err) ? job.manifest : NULL;
}
