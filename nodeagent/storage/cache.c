#include "nodeagent/storage/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/base/layers.h"
#include "common/daemon/metrics.h"
#include "common/loop/fiber.h"
#include "nodeagent/content/part.h"
#include "nodeagent/host/files.h"

#define PARTIAL ".part"
#define DROPPED ".gone"
#define SECTOR_SIZE 512

/* The name of each file here starts with the digest of its layer or template. */
struct cached {
    const char *name;
    uint64_t size;
    int64_t used_ns;
};

static struct metric fetched_bytes = {
    METRIC_COUNTER,
    "paddock_node_layer_fetched_bytes_total",
    "Bytes of templates' layers copied from the store.",
};

static struct cache_config config;
static GList *wanted;   /* the templates being fetched */
static GList *arriving; /* the layers being copied */
static struct waitq arrived;

bool cache_open(const struct cache_config *given, GError **err)
{
    config = *given;
    remove_matching(CACHE_DIR "/*{" PARTIAL "," DROPPED "}");
    /* A guest's uid can open only what it knows the digest of. */
    return folder_make(CACHE_DIR, 0711, err);
}

static char *path_of(const char *name, const char *suffix)
{
    return g_strconcat(CACHE_DIR "/", name, suffix, NULL);
}

/* False if it is not there. */
static bool touch(const char *path)
{
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

static void pin(GHashTable *pinned, const struct template *template)
{
    g_hash_table_add(pinned, template->digest);
    for (size_t i = 0; i < template->manifest->n_layers; i++)
        g_hash_table_add(pinned, template->manifest->layers[i]->digest);
}

static GHashTable *list_pinned(void)
{
    GHashTable *pinned = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) digests = config.in_use();

    for (const GList *link = digests; link; link = link->next) {
        const struct template *template = catalog_peek(link->data, NULL);

        if (template)
            pin(pinned, template);
    }
    for (const GList *link = wanted; link; link = link->next)
        pin(pinned, link->data);
    return pinned;
}

static int oldest_first(const void *a, const void *b)
{
    int64_t first = ((const struct cached *)a)->used_ns;
    int64_t second = ((const struct cached *)b)->used_ns;

    return (first > second) - (first < second);
}

/* Those that may go, in that order. *total is of all the files. */
static GArray *list_spare(char **names, uint64_t *total)
{
    g_autoptr(GHashTable) pinned = list_pinned();
    GArray *spare = g_array_new(FALSE, FALSE, sizeof(struct cached));

    for (; *names; names++) {
        g_autofree char *path = path_of(*names, "");
        g_autofree char *digest = g_strndup(*names, strcspn(*names, "."));
        struct stat info;

        if (g_str_has_suffix(path, PARTIAL) || g_str_has_suffix(path, DROPPED) ||
            lstat(path, &info) < 0 || !S_ISREG(info.st_mode))
            continue;
        struct cached file = { *names, info.st_size,
                               info.st_mtim.tv_sec * 1000000000 + info.st_mtim.tv_nsec };
        *total += file.size;
        if (!g_hash_table_contains(pinned, digest))
            g_array_append_val(spare, file);
    }
    g_array_sort(spare, oldest_first);
    return spare;
}

static bool erase_dropped(void *unused, GError **err)
{
    remove_matching(CACHE_DIR "/*" DROPPED);
    return true;
}

/* For the layers that are arriving. Files are renamed at once, so that no sandbox gets between. */
static bool make_room(GError **err)
{
    g_auto(GStrv) names = folder_list(CACHE_DIR);
    struct statvfs space = { 0 };
    uint64_t total = 0;
    uint64_t coming = 0;
    g_autoptr(GArray) spare = list_spare(names, &total);

    for (const GList *link = arriving; link; link = link->next)
        coming += ((const PbTemplateLayer *)link->data)->size;
    statvfs(CACHE_DIR, &space);
    int64_t over = (int64_t)(total + coming - (config.limit_mib << 20));
    int64_t lacking =
        (int64_t)(coming + (config.disk_reserve_mib << 20) - space.f_bavail * space.f_frsize);

    for (unsigned i = 0; i < spare->len && (over > 0 || lacking > 0); i++) {
        const struct cached *file = &g_array_index(spare, struct cached, i);
        g_autofree char *path = path_of(file->name, "");
        g_autofree char *dropped = path_of(file->name, DROPPED);

        (void)rename(path, dropped);
        over -= (int64_t)file->size;
        lacking -= (int64_t)file->size;
    }
    fiber_offload(erase_dropped, NULL, NULL);
    return lacking <= 0 ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "the node's disk lacks %" PRId64 " MiB for the template's layers; free some space",
                (lacking >> 20) + 1);
}

struct copy {
    const char *template;
    const PbTemplateLayer *layer;
    const PbSavedKeys *keys;
};

static bool get_layer(const struct copy *job, int file, GError **err)
{
    g_autoptr(GError) error = NULL;
    struct space space;
    g_autoptr(PbTemplateManifest) found =
        template_manifest(job->keys, job->template, &space, &error);

    if (found && part_get(&space, job->layer->digest, file, &error))
        return true;
    return is_lost(error) ? fail(err, CODE_DATA_LOSS,
                                 "%s; build or import the template again, or ask an operator to "
                                 "bring that object back",
                                 error->message)
                          : fail_with(err, error);
}

static bool copy_layer(void *arg, GError **err)
{
    const PbTemplateLayer *layer = ((const struct copy *)arg)->layer;
    g_autofree char *partial = path_of(layer->digest, PARTIAL);
    g_autofree char *path = path_of(layer->digest, "");
    scoped_fd int fd = open(partial, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0444);

    if (fd < 0)
        return fail_errno(err, "make %s", partial);
    bool ok = get_layer(arg, fd, err) &&
              ((fsync(fd) == 0 && rename(partial, path) == 0) || fail_errno(err, "keep %s", path));
    unlink(partial);
    return ok;
}

static int by_digest(const void *a, const void *b)
{
    return strcmp(((const PbTemplateLayer *)a)->digest, ((const PbTemplateLayer *)b)->digest);
}

static bool fetch_layer(const char *template, PbTemplateLayer *layer, const char *path,
                        GError **err)
{
    while (g_list_find_custom(arriving, layer, by_digest))
        if (!waitq_wait(&arrived, err))
            return false;
    if (touch(path))
        return true;
    g_autoptr(PbSavedKeys) keys = catalog_keys(template);
    arriving = g_list_prepend(arriving, layer);
    bool ok = fiber_check(err) && make_room(err) &&
              fiber_offload(copy_layer, &(struct copy){ template, layer, keys }, err);
    arriving = g_list_remove(arriving, layer);
    waitq_wake(&arrived);
    if (ok)
        metric_add(&fetched_bytes, (double)layer->size);
    return ok;
}

static GBytes *make_table(const struct template *template)
{
    GString *table = g_string_new(LAYERS_TABLE_START);

    for (size_t i = 0; i < template->manifest->n_layers; i++) {
        const PbTemplateLayer *layer = template->manifest->layers[i];

        g_string_append_printf(table, "%s %" PRIu64 "\n",
                               layer->format == PB_LAYER_FORMAT_EROFS ? "erofs" : "squashfs",
                               layer->size);
    }
    while (table->len < LAYERS_TABLE_SIZE)
        g_string_append_c(table, '\0');
    return g_string_free_to_bytes(table);
}

/* A VMDK descriptor, by which QEMU shows a list of files as one disk. */
static GBytes *make_descriptor(const struct template *template)
{
    GString *text = g_string_new("# Disk DescriptorFile\nversion=1\nCID=ffffffff\n"
                                 "parentCID=ffffffff\ncreateType=\"twoGbMaxExtentFlat\"\n");

    g_string_append_printf(text, "RW %d FLAT \"" CACHE_DIR "/%s.table\" 0\n",
                           LAYERS_TABLE_SIZE / SECTOR_SIZE, template->digest);
    for (size_t i = 0; template->files[i]; i++)
        g_string_append_printf(text, "RW %" PRIu64 " FLAT \"%s\" 0\n",
                               template->manifest->layers[i]->size / SECTOR_SIZE,
                               template->files[i]);
    return g_string_free_to_bytes(text);
}

static GBytes *make_manifest(const struct template *template)
{
    return pb_pack(template->manifest);
}

static bool write_own_files(void *arg, GError **err)
{
    static const struct {
        const char *suffix;
        GBytes *(*make)(const struct template *template);
    } files[] = {
        { CACHED_MANIFEST, make_manifest },
        { ".table", make_table },
        { CACHED_DISK, make_descriptor },
    };
    const struct template *template = arg;

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_of(template->digest, files[i].suffix);
        g_autoptr(GBytes) bytes = touch(path) ? NULL : files[i].make(template);

        if (bytes && !file_replace(path, g_bytes_get_data(bytes, NULL),
                                   (ssize_t)g_bytes_get_size(bytes), 0444, err))
            return false;
    }
    return true;
}

bool cache_fetch(const struct template *template, GError **err)
{
    if (!template->joined && !template->stored)
        return true;
    wanted = g_list_prepend(wanted, (void *)template);
    /* First, since a later process learns from the manifest what a sandbox rests on. */
    bool ok = fiber_offload(write_own_files, (void *)template, err);

    for (size_t i = 0; ok && template->stored && template->files[i]; i++)
        ok = fetch_layer(template->digest, template->manifest->layers[i], template->files[i], err);
    wanted = g_list_remove(wanted, template);
    return ok || fail_within(err, "fetch the template: ");
}

void cache_link(const PbTemplateLayer *layer, const char *path)
{
    g_autofree char *link = path_of(layer->digest, "");

    (void)!symlink(path, link);
}
