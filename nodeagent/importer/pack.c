#include "nodeagent/importer/pack.h"

#include <signal.h>
#include <sys/wait.h>

#include "common/base/fd.h"
#include "nodeagent/importer/entries.h"

#define COPY_STEP ((size_t)256 << 10)

struct packing {
    writer *out;
    GPtrArray *origins; /* for each layer, NULL or a table of each file's paths by its index */
    size_t changes;
    bool broken;
};

static void put(struct packing *self, entry *header, const char *path)
{
    archive_entry_copy_pathname(header, path);
    self->broken = self->broken || archive_write_header(self->out, header) < ARCHIVE_WARN;
}

static void names_free(void *names)
{
    if (names)
        g_hash_table_unref(names);
}

static GPtrArray *paths_of(struct packing *self, const struct inode *inode)
{
    void *index = GSIZE_TO_POINTER(inode->index);

    if (self->origins->len <= inode->origin)
        g_ptr_array_set_size(self->origins, (int)inode->origin + 1);
    void **names = &self->origins->pdata[inode->origin];

    if (!*names)
        *names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    if (!g_hash_table_contains(*names, index))
        g_hash_table_insert(*names, index, g_ptr_array_new_with_free_func(g_free));
    return g_hash_table_lookup(*names, index);
}

/* Folders and whiteouts are written at once. A file waits for its data. */
static void on_change(const char *path, const struct inode *inode, void *arg)
{
    struct packing *self = arg;

    self->changes++;
    if (inode && inode->type != AE_IFDIR) {
        g_ptr_array_add(paths_of(self, inode), g_strdup(path));
    } else if (inode && inode->folder) {
        put(self, inode->folder, path);
    } else {
        g_autoptr(entry) header = archive_entry_new();

        /* overlayfs's whiteout is the device 0:0. */
        archive_entry_set_mode(header, inode ? AE_IFDIR | 0755 : AE_IFCHR);
        archive_entry_set_size(header, 0);
        put(self, header, path);
    }
}

static bool put_file(struct packing *self, reader *in, entry *given, const GPtrArray *names,
                     GError **err)
{
    static char data[COPY_STEP];
    g_autoptr(entry) header = entry_clean(given);
    ssize_t size = 0;

    put(self, header, names->pdata[0]);
    while (!self->broken && archive_entry_size(header) &&
           (size = archive_read_data(in, data, sizeof data)) > 0)
        self->broken = archive_write_data(self->out, data, size) < 0;
    archive_entry_clear(header);
    archive_entry_set_mode(header, AE_IFREG);
    archive_entry_set_size(header, 0);
    archive_entry_copy_hardlink(header, names->pdata[0]);
    for (unsigned i = 1; i < names->len; i++)
        put(self, header, names->pdata[i]);
    return size >= 0 || fail_reading(in, err);
}

static bool put_files(struct packing *self, GHashTable *wanted, int tar, GError **err)
{
    g_autoptr(reader) in = reader_open(tar, false, err);
    entry *given;

    for (size_t index = 0; in && reader_next(in, &given, err); index++) {
        const GPtrArray *names = g_hash_table_lookup(wanted, GSIZE_TO_POINTER(index));

        if (!given || self->broken)
            return true;
        if (names && !put_file(self, in, given, names, err))
            return false;
    }
    return false;
}

static bool put_origins(struct packing *self, open_tar_fn open_tar, void *arg, GError **err)
{
    for (unsigned layer = 0; layer < self->origins->len; layer++) {
        GHashTable *wanted = self->origins->pdata[layer];
        scoped_fd int tar = wanted ? open_tar(layer, arg, err) : -1;

        if (wanted && (tar < 0 || !put_files(self, wanted, tar, err)))
            return false;
    }
    return true;
}

bool pack_layer(const tree *files, open_tar_fn open_tar, void *arg, const char *path, GError **err)
{
    /* A guest unpacks LZ4 fastest, and keeps a few blocks in memory for each layer. */
    const char *argv[] = {
        "/usr/bin/tar2sqfs",  "--quiet",      "--force", "--no-skip", "--compressor=lz4",
        "--block-size=32768", "--num-jobs=2", path,      NULL
    };
    g_autoptr(GPtrArray) origins = g_ptr_array_new_with_free_func(names_free);
    scoped_fd int input = -1;
    int status = -1;
    GPid pid;

    (void)signal(SIGPIPE, SIG_IGN);
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &pid, &input, NULL, NULL, err))
        return fail_within(err, "the node needs squashfs-tools-ng: ");
    struct packing self = { writer_open(input, false), origins };

    tree_visit(files, true, on_change, &self);
    bool ok = put_origins(&self, open_tar, arg, err);
    archive_write_free(self.out);
    fd_close(&input);
    waitpid(pid, &status, 0);
    if (ok && (self.broken || status != 0))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "tar2sqfs could not make a file system of it; look for an xattr that Linux "
                    "would refuse, or over 65,535 owners and groups");
    return ok && (self.changes || truncate(path, 0) == 0 || fail_errno(err, "empty %s", path));
}
