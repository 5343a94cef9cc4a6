/* A tenant's image: its manifests, the tar of a layer, and layers laid over each other. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/base/fd.h"
#include "nodeagent/importer/entries.h"
#include "nodeagent/importer/steps.h"
#include "nodeagent/importer/tree.h"
#include "nodeagent/storage/manifest.h"
#include "nodeagent/storage/mirrors.h"
#include "tests/fuzz/fuzz.h"

#define BYTES_MAX ((uint64_t)1 << 20)

/* Where a tar's header has these. */
#define BLOCK 512
#define CHECKSUM_AT 148
#define CHECKSUM_SIZE 8
#define MAGIC_AT 257

/* The steps work in the current folder, and tell their progress. */
static bool take_step(const PbImportJob *job, int archive, PbImportResult *result)
{
    static FILE *nowhere;
    g_autofree char *folder = g_build_filename(scratch_folder(), "job", NULL);
    scoped_fd int back = open(".", O_PATH | O_CLOEXEC);
    FILE *shown = stdout;

    stdout = nowhere = nowhere ?: fopen("/dev/null", "we");
    g_assert(g_mkdir_with_parents(folder, 0700) == 0 && chdir(folder) == 0);
    bool ok =
        archive < 0 ? step_convert(job, result, NULL) : step_describe(job, archive, result, NULL);
    g_assert(fchdir(back) == 0);
    stdout = shown;
    remove_all(AT_FDCWD, folder);
    return ok;
}

/* Its first line is its name. */
static void add_member(writer *out, GBytes *piece)
{
    g_autofree char *name = text_of(piece);
    g_autoptr(entry) header = archive_entry_new();
    char *end = strchrnul(name, '\n');
    const char *content = *end ? end + 1 : end;

    *end = '\0';
    archive_entry_copy_pathname(header, *name ? name : "a");
    archive_entry_set_mode(header, AE_IFREG | 0644);
    archive_entry_set_size(header, (int64_t)strlen(content));
    if (archive_write_header(out, header) >= ARCHIVE_WARN)
        archive_write_data(out, content, strlen(content));
}

/* Each piece is a member of a Docker or OCI archive. */
static void describe(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autoptr(PbImportResult) result = pb_copy(&(PbImportResult)PB_INIT(ImportResult));
    scoped_fd int archive = memfd_create("archive", MFD_CLOEXEC);
    writer *out = writer_open(archive, false);
    PbImportJob job = PB_INIT(ImportJob);

    for (unsigned i = 0; i < pieces->len; i++)
        add_member(out, pieces->pdata[i]);
    archive_write_free(out);
    job.bytes_max = BYTES_MAX;
    if (!take_step(&job, archive, result))
        return;
    g_assert(result->n_layers <= LAYERS_MAX && *result->user && *result->workdir == '/');
    for (size_t i = 0; i < result->n_layers; i++)
        g_assert(result->layers[i]->size <= BYTES_MAX);
    for (size_t i = 0; i < result->n_env; i++)
        g_assert(strchr(result->env[i], '=') > result->env[i]);
}

static void mend_checksums(char *tar, size_t size)
{
    for (char *block = tar; block + BLOCK <= tar + size; block += BLOCK) {
        unsigned sum = 0;

        if (memcmp(block + MAGIC_AT, "ustar", strlen("ustar")) != 0)
            continue;
        memset(block + CHECKSUM_AT, ' ', CHECKSUM_SIZE);
        for (size_t i = 0; i < BLOCK; i++)
            sum += (uint8_t)block[i];
        g_snprintf(block + CHECKSUM_AT, CHECKSUM_SIZE, "%06o", sum);
    }
}

/* As an outline, which is read as any layer is but starts no program. */
static void read_tar(GBytes *input)
{
    size_t size;
    char *data = g_bytes_unref_to_data(g_bytes_ref(input), &size);
    g_autoptr(GBytes) tar = g_bytes_new_take(data, size);
    g_autoptr(PbImportResult) result = pb_copy(&(PbImportResult)PB_INIT(ImportResult));
    g_autoptr(PbTemplateManifest) manifest =
        pb_copy(&(PbTemplateManifest)PB_INIT(TemplateManifest));
    PbImportJob job = PB_INIT(ImportJob);

    if (!size)
        return;
    mend_checksums(data, size);
    g_free(scratch_file("job/outline.0", tar));
    job.bytes_max = BYTES_MAX;
    job.n_layers = job.known = 1;
    if (take_step(&job, -1, result))
        mirrors_record(manifest, result->settings);
    for (size_t i = 0; i < manifest->n_apt_hosts; i++)
        g_assert(!strpbrk(manifest->apt_hosts[i], "*/ "));
}

/* A line is "d PATH", "f PATH", "l PATH TARGET" or, for a hard link, "h PATH TARGET". */
static bool add_line(tree *files, const char *line, size_t index)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    g_autoptr(entry) given = archive_entry_new();

    if (g_strv_length(words) < 2)
        return true;
    archive_entry_copy_pathname(given, words[1]);
    archive_entry_set_mode(given, *line == 'd' ? AE_IFDIR : *line == 'l' ? AE_IFLNK : AE_IFREG);
    if (words[2] && (*line == 'l' || *line == 'h'))
        (*line == 'l' ? archive_entry_copy_symlink : archive_entry_copy_hardlink)(given, words[2]);
    g_autoptr(entry) clean = archive_entry_pathname(given) ? entry_clean(given) : NULL;
    return !clean || tree_add(files, clean, index, NULL, NULL);
}

static gboolean is_below(void *path, void *identity, void *folder)
{
    return g_str_has_prefix(path, folder) && ((char *)path)[strlen(folder)] == '/';
}

static char *identity_of(const struct inode *inode)
{
    return inode->type == AE_IFDIR ? g_strdup("folder")
                                   : g_strdup_printf("%u %zu", inode->origin, inode->index);
}

/* What overlayfs makes of one entry of a layer. */
static void overlay(const char *path, const struct inode *inode, void *shown)
{
    g_autofree char *within = g_strconcat("/", path, "/", NULL);

    g_assert(!strstr(within, "//") && !strstr(within, "/./") && !strstr(within, "/../"));
    if (g_strcmp0(g_hash_table_lookup(shown, path), "folder") == 0 &&
        !(inode && inode->type == AE_IFDIR))
        g_hash_table_foreach_remove(shown, is_below, (char *)path);
    if (inode)
        g_hash_table_insert(shown, g_strdup(path), identity_of(inode));
    else
        g_hash_table_remove(shown, path);
}

static void tick_off(const char *path, const struct inode *inode, void *shown)
{
    g_autofree char *identity = inode ? identity_of(inode) : NULL;

    g_assert_cmpstr(g_hash_table_lookup(shown, path), ==, identity);
    g_hash_table_remove(shown, path);
}

/* Each piece is a layer. Their changes, laid over each other, must show the whole image. */
static void stack_layers(GBytes *input)
{
    g_autoptr(GPtrArray) layers = pieces_of(input);
    g_autoptr(GHashTable) shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(tree) files = tree_new();

    for (unsigned i = 0; i < layers->len; i++) {
        g_autofree char *text = text_of(layers->pdata[i]);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

        tree_begin_layer(files);
        for (size_t index = 0; lines[index]; index++)
            if (!add_line(files, lines[index], index))
                return;
        tree_visit(files, true, overlay, shown);
    }
    tree_visit(files, false, tick_off, shown);
    g_assert(g_hash_table_size(shown) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = {
        { 'm', describe }, { 't', read_tar }, { 'l', stack_layers }, { 0 }
    };

    return decode_by_letter(decoders, data, size);
}
