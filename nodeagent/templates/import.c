#include "nodeagent/templates/import.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/loop/fiber.h"
#include "nodeagent/storage/mirrors.h"
#include "nodeagent/templates/imported.h"
#include "nodeagent/templates/scratch.h"

struct import {
    const struct template_source *source;
    scratch *scratch;
    PbImportResult *image;
    GStrv keys;
    GPtrArray *records; /* of PbImportedLayer, for the lowest layers so far */
    GArray *notes;
};

static uint64_t bytes_max;
static GList *converting; /* the key of the lowest new layer of each import */
static struct waitq finished;

bool imports_open(uint64_t image_max_mib, GError **err)
{
    bytes_max = image_max_mib << 20;
    return scratches_open(err);
}

static bool is_converting(const char *key)
{
    return g_list_find_custom(converting, key, (GCompareFunc)strcmp) != NULL;
}

static PbImportResult *run_step(struct import *self, PbImportStep step, unsigned known,
                                GError **err)
{
    const struct template_source *source = self->source;
    bool opens_archive = source->archive && step == PB_IMPORT_STEP_DESCRIBE;
    scoped_fd int archive = opens_archive ? open(source->archive, O_RDONLY | O_CLOEXEC) : -1;
    PbImportJob job = PB_INIT(ImportJob);

    if (opens_archive && archive < 0) {
        fail_errno(err, "open the archive");
        return NULL;
    }
    job.step = step;
    job.bytes_max = bytes_max;
    job.known = known;
    if (self->image) {
        job.layers = self->image->layers;
        job.n_layers = self->image->n_layers;
    }
    if (source->image && step != PB_IMPORT_STEP_CONVERT) {
        job.reference = (char *)source->image;
        job.user = (char *)(source->user ?: "");
        job.password = (char *)(source->password ?: "");
        job.registries = (char **)source->registries;
        job.n_registries = g_strv_length(job.registries);
    }
    return scratch_run(self->scratch, &job, archive, err);
}

static bool find_known(void *arg, GError **err)
{
    struct import *self = arg;

    for (size_t i = self->records->len; self->keys[i]; i++) {
        scoped_fd int outline = scratch_create(self->scratch, "outline", i, err);
        PbImportedLayer *record =
            outline < 0 ? NULL : imported_find(self->source->space, self->keys[i], outline);

        if (!record)
            return outline >= 0;
        g_ptr_array_add(self->records, record);
    }
    return true;
}

/* Many images on one base often come at once. One converts the base, and the rest wait for it. */
static bool find_known_in_turn(struct import *self, GError **err)
{
    while (fiber_offload(find_known, self, err)) {
        const char *next = self->keys[self->records->len];

        if (!next || !is_converting(next))
            return true;
        while (is_converting(next))
            if (!waitq_wait(&finished, err))
                return false;
    }
    return false;
}

/* Not left to the step alone, whose files may be sparse. */
static bool take_room(uint64_t *room, int layer, int outline, GError **err)
{
    uint64_t size = lseek(layer, 0, SEEK_END) + lseek(outline, 0, SEEK_END);

    if (size > *room)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the image is larger than the node's image_max_mib");
    *room -= size;
    return true;
}

static bool store_new(void *arg, GError **err)
{
    struct import *self = arg;
    uint64_t room = bytes_max;

    for (size_t i = self->records->len; self->keys[i]; i++) {
        scoped_fd int layer = scratch_open(self->scratch, "layer", i, err);
        scoped_fd int outline = layer < 0 ? -1 : scratch_open(self->scratch, "outline", i, err);
        PbImportedLayer *record =
            outline >= 0 && take_room(&room, layer, outline, err)
                ? imported_add(self->source->space, self->keys[i], layer, outline, err)
                : NULL;

        if (!record)
            return false;
        g_ptr_array_add(self->records, record);
    }
    return true;
}

static PbImportResult *convert_above(struct import *self, unsigned known, GError **err)
{
    bool downloads = self->source->image && self->keys[known];
    g_autoptr(PbImportResult) downloaded =
        downloads ? run_step(self, PB_IMPORT_STEP_DOWNLOAD, known, err) : NULL;

    return !downloads || downloaded ? run_step(self, PB_IMPORT_STEP_CONVERT, known, err) : NULL;
}

static PbImportResult *convert(struct import *self, GError **err)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbImportResult) converted = convert_above(self, self->records->len, &error);

    /* A hard link leads to a file that a known layer's outline has only the name of. */
    if (error_code(error) == CODE_ABORTED)
        converted = convert_above(self, 0, err);
    else if (error)
        fail_with(err, error);
    return converted && fiber_offload(store_new, self, err) ? g_steal_pointer(&converted) : NULL;
}

static PbTemplateManifest *assemble(const struct import *self, const char *settings, GError **err)
{
    PbTemplateManifest draft = PB_INIT(TemplateManifest);
    g_autofree PbTemplateLayer **layers = g_new(PbTemplateLayer *, self->records->len);

    for (unsigned i = 0; i < self->records->len; i++) {
        const PbImportedLayer *record = self->records->pdata[i];

        if (record->layer)
            layers[draft.n_layers++] = record->layer;
    }
    if (!draft.n_layers) {
        fail(err, CODE_INVALID_ARGUMENT, "the image holds no files; add a program to it");
        return NULL;
    }
    draft.version = MANIFEST_VERSION;
    draft.layers = layers;
    draft.user = self->image->user;
    draft.workdir = self->image->workdir;
    draft.env = self->image->env;
    draft.n_env = self->image->n_env;
    PbTemplateManifest *manifest = pb_copy(&draft);
    g_autofree char *all = g_strjoin("\n", self->image->settings, settings, NULL);
    mirrors_record(manifest, all);
    return manifest;
}

/* The step has checked these, unless the image got the better of it. */
static bool check_description(const PbImportResult *image, GError **err)
{
    bool sound = image->n_layers <= LAYERS_MAX && g_path_is_absolute(image->workdir);

    for (size_t i = 0; i < image->n_env; i++)
        sound = sound && strchr(image->env[i], '=') > image->env[i];
    return sound || fail(err, CODE_INTERNAL, "paddock-import gave a description that is unsound");
}

static PbTemplateManifest *run(struct import *self, GError **err)
{
    g_autoptr(PbImportResult) image = run_step(self, PB_IMPORT_STEP_DESCRIBE, 0, err);

    if (!image || !check_description(image, err))
        return NULL;
    g_auto(GStrv) keys = imported_keys(self->source->space, image);
    self->image = image;
    self->keys = keys;
    for (char **key = keys; *key; key++)
        g_array_append_vals(self->notes, imported_note(*key).bytes, 1);
    if (!find_known_in_turn(self, err))
        return NULL;
    char *first = keys[self->records->len] ?: "";
    converting = g_list_prepend(converting, first);
    g_autoptr(PbImportResult) converted = convert(self, err);
    converting = g_list_remove(converting, first);
    waitq_wake(&finished);
    return converted ? assemble(self, converted->settings, err) : NULL;
}

PbTemplateManifest *import_image(const struct template_source *source,
                                 template_progress_fn progress, void *arg, GArray *notes,
                                 GError **err)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(scratch) place = scratch_new(progress, arg, err);

    return place ? run(&(struct import){ source, place, .records = records, .notes = notes }, err)
                 : NULL;
}
