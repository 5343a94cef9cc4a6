#include "nodeagent/storage/catalog.h"

#include "common/daemon/config.h"
#include "nodeagent/host/files.h"

static struct boot_files boot = { .initrd = STATE_DIR "/initrd" };
static GHashTable *by_digest;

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
    boot.kernel = g_strdup_printf(IMAGES_DIR "/kernels/%s/vmlinux", kernel);
    boot.digest = g_strconcat(kernel, guest, NULL);
    by_digest = g_hash_table_new(g_str_hash, g_str_equal);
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

const struct template *catalog_find(const char *digest, GError **err)
{
    struct template *known = g_hash_table_lookup(by_digest, digest);
    struct template read = { 0 };
    const struct setting settings[] = {
        { "user", SETTING_TEXT, &read.user, true },
        { "workdir", SETTING_TEXT, &read.workdir, true },
        { "env", SETTING_LIST, &read.env, true },
        { "warm", SETTING_TEXT, &read.warm, true },
        { 0 },
    };

    if (known)
        return known;
    g_autofree char *config = g_strdup_printf(IMAGES_DIR "/roots/%s/config", digest);
    if (!config_read(config, "template", settings, err)) {
        fail_within(err, "the template %s is not in the node's image folder: ", digest);
        return NULL;
    }
    read.digest = g_strdup(digest);
    read.root = g_strdup_printf(IMAGES_DIR "/roots/%s/root.erofs", digest);
    known = g_memdup2(&read, sizeof read);
    g_hash_table_insert(by_digest, known->digest, known);
    return known;
}
