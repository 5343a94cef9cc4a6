#include "nodeagent/storage/catalog.h"

#include <sys/stat.h>

#include "common/base/config.h"
#include "common/base/hex.h"
#include "common/loop/fiber.h"
#include "nodeagent/content/part.h"
#include "nodeagent/host/files.h"
#include "nodeagent/storage/mirrors.h"

#define PAGE_BYTES 4096
#define ROOTS_DIR IMAGES_DIR "/roots"

static struct boot_files boot = { .initrd = STATE_DIR "/initrd" };
static GHashTable *by_digest;
static GHashTable *lent_keys; /* by digest */

static char *linked_digest(const char *link)
{
    g_autofree char *target = g_file_read_link(link, NULL);

    return target ? g_path_get_basename(target) : NULL;
}

static bool append_file(GString *all, const char *path, GError **err)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, err);

    if (file)
        g_string_append_len(all, g_mapped_file_get_contents(file),
                            (gssize)g_mapped_file_get_length(file));
    return file != NULL;
}

void catalog_open_bare(void)
{
    by_digest = g_hash_table_new(g_str_hash, g_str_equal);
    lent_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pb_free);
}

bool catalog_open(const char *guest_archive, GError **err)
{
    g_autofree char *kernel = linked_digest(IMAGES_DIR "/kernel");
    g_autoptr(GString) initrd = g_string_new(NULL);

    if (!kernel)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the image folder has no guest kernel; run `paddock-image ensure FOLDER base`");
    g_autofree char *modules = g_strdup_printf(IMAGES_DIR "/kernels/%s/modules.cpio", kernel);
    /* The kernel unpacks archives that are simply put end to end. */
    if (!append_file(initrd, guest_archive, err))
        return false;
    g_autofree char *guest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (uint8_t *)initrd->str, initrd->len);
    if (!append_file(initrd, modules, err))
        return false;
    /*
     * QEMU puts it at the top of memory, where the firmware has the ACPI tables. If it is whole
     * pages long, the last page is left to them.
     */
    while (initrd->len % PAGE_BYTES)
        g_string_append_c(initrd, '\0');
    boot.kernel = g_strdup_printf(IMAGES_DIR "/kernels/%s/vmlinux", kernel);
    boot.digest = g_strconcat(kernel, guest, NULL);
    catalog_open_bare();
    return g_file_set_contents(boot.initrd, initrd->str, (gssize)initrd->len, err);
}

const struct boot_files *catalog_boot_files(void)
{
    return &boot;
}

GHashTable *catalog_names(void)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) links = folder_list(TEMPLATE_NAMES_DIR);

    for (char **name = links; *name; name++) {
        g_autofree char *link = g_build_filename(TEMPLATE_NAMES_DIR, *name, NULL);
        char *digest = linked_digest(link);

        if (digest)
            g_hash_table_insert(names, g_strdup(*name), digest);
    }
    return names;
}

static GStrv strv_of(char **words, size_t count)
{
    GStrv copy = g_new0(char *, count + 1);

    for (size_t i = 0; i < count; i++)
        copy[i] = words[i];
    return copy;
}

/* Takes the manifest and the files. */
static const struct template *add(const char *digest, PbTemplateManifest *manifest, GStrv files)
{
    struct template *self = g_new(struct template, 1);
    bool joined = is_sha256(digest) || files[1];

    *self = (struct template){
        .digest = g_strdup(digest),
        .root = joined ? g_strconcat(CACHE_DIR "/", digest, CACHED_DISK, NULL) : files[0],
        .joined = joined,
        .stored = *manifest->layers[0]->digest,
        .files = files,
        .size = manifest_size(manifest),
        .user = manifest->user,
        .workdir = manifest->workdir,
        .env = strv_of(manifest->env, manifest->n_env),
        .warm = manifest->warm,
        .npm_hosts = strv_of(manifest->npm_hosts, manifest->n_npm_hosts),
        .apt_hosts = strv_of(manifest->apt_hosts, manifest->n_apt_hosts),
        .manifest = manifest,
    };
    g_hash_table_insert(by_digest, self->digest, self);
    return self;
}

static const struct template *add_stored(const char *digest, PbTemplateManifest *manifest)
{
    GStrv files = g_new0(char *, manifest->n_layers + 1);

    for (size_t i = 0; i < manifest->n_layers; i++)
        files[i] = g_strconcat(CACHE_DIR "/", manifest->layers[i]->digest, NULL);
    return add(digest, manifest, files);
}

static const struct template *read_cached(const char *digest, GError **err)
{
    g_autofree char *path = g_strconcat(CACHE_DIR "/", digest, CACHED_MANIFEST, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, err);
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    PbTemplateManifest *manifest = bytes ? manifest_unpack(digest, bytes, err) : NULL;

    return manifest ? add_stored(digest, manifest) : NULL;
}

/* Empty if the folder has no such file. */
static char *read_note(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(ROOTS_DIR, folder, name, NULL);
    char *text;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : g_strdup("");
}

static bool add_root(const char *folder, GPtrArray *layers, GStrvBuilder *files, GError **err)
{
    g_autofree char *path = g_build_filename(ROOTS_DIR, folder, "root.erofs", NULL);
    PbTemplateLayer layer = PB_INIT(TemplateLayer);
    struct stat info;

    if (stat(path, &info) < 0)
        return fail_errno(err, "find %s", path);
    layer.size = info.st_size;
    layer.format = PB_LAYER_FORMAT_EROFS;
    g_ptr_array_add(layers, pb_copy(&layer));
    g_strv_builder_add(files, path);
    return true;
}

static const struct template *read_built(const char *folder, GError **err)
{
    g_autofree char *config = g_build_filename(ROOTS_DIR, folder, "config", NULL);
    g_autofree char *parent = read_note(folder, "parent");
    g_autofree char *mirrors = read_note(folder, "settings");
    g_autoptr(GPtrArray) layers = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    g_autoptr(PbTemplateManifest) manifest =
        pb_copy(&(PbTemplateManifest)PB_INIT(TemplateManifest));
    const struct setting settings[] = {
        { "user", SETTING_TEXT, &manifest->user, true },
        { "workdir", SETTING_TEXT, &manifest->workdir, true },
        { "env", SETTING_LIST, &manifest->env, true },
        { "warm", SETTING_TEXT, &manifest->warm, true },
        { 0 },
    };

    if (!config_read(config, "template", settings, err) ||
        (*parent && !add_root(parent, layers, files, err)) ||
        !add_root(folder, layers, files, err)) {
        fail_within(err, "the template %s is not in the node's image folder: ", folder);
        return NULL;
    }
    manifest->version = MANIFEST_VERSION;
    manifest->n_env = g_strv_length(manifest->env);
    manifest->layers = (PbTemplateLayer **)g_ptr_array_steal(layers, &manifest->n_layers);
    mirrors_record(manifest, mirrors);
    return add(folder, g_steal_pointer(&manifest), g_strv_builder_end(files));
}

const struct template *catalog_peek(const char *digest, GError **err)
{
    const struct template *known = g_hash_table_lookup(by_digest, digest);
    g_autoptr(GError) error = NULL;

    if (known || is_sha256(digest))
        return known ?: read_cached(digest, err);
    /* A saved state may have brought it from another node's image folder. */
    if (!(known = read_built(digest, &error) ?: read_cached(digest, NULL)))
        fail_with(err, error);
    return known;
}

void catalog_lend_keys(const char *digest, const PbSavedKeys *keys)
{
    if (keys)
        g_hash_table_insert(lent_keys, g_strdup(digest), pb_copy(keys));
}

PbSavedKeys *catalog_keys(const char *digest)
{
    const PbSavedKeys *keys = g_hash_table_lookup(lent_keys, digest);

    return keys ? pb_copy(keys) : NULL;
}

struct lookup {
    const char *digest;
    const PbSavedKeys *keys;
    PbTemplateManifest *manifest;
};

static bool read_stored(void *arg, GError **err)
{
    struct lookup *lookup = arg;

    lookup->manifest = template_manifest(lookup->keys, lookup->digest, &(struct space){ 0 }, err);
    return lookup->manifest ||
           fail_within(err, "the node cannot get the template (do all nodes share one store?): ");
}

const struct template *catalog_find(const char *digest, GError **err)
{
    bool may_ask = g_hash_table_contains(lent_keys, digest);
    const struct template *known = catalog_peek(digest, may_ask ? NULL : err);

    if (known || !may_ask)
        return known;
    g_autoptr(PbSavedKeys) keys = catalog_keys(digest);
    struct lookup lookup = { digest, keys };

    if (!fiber_offload(read_stored, &lookup, err))
        return NULL;
    /* Another fiber may have been quicker. */
    if (!(known = g_hash_table_lookup(by_digest, digest)))
        return add_stored(digest, lookup.manifest);
    pb_free(lookup.manifest);
    return known;
}

bool catalog_store(const char *digest, const struct template *here, const PbSavedKeys *keys,
                   GError **err)
{
    g_autoptr(GError) error = NULL;
    struct space space;
    g_autoptr(PbTemplateManifest) manifest = template_manifest(keys, digest, &space, &error);

    if (!manifest && !(here && is_lost(error)))
        return fail_with(err, error);
    /* Only what an operator has put in an image folder is surely everyone's. */
    if (!manifest && space_open(&space, keys, !is_sha256(digest), err))
        manifest = here->stored ? pb_copy(here->manifest)
                                : manifest_with_layers(&space, here->manifest, here->files, err);
    return manifest && manifest_put(&space, digest, manifest, here ? here->files : NULL, NULL, err);
}
