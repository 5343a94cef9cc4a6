/*
 * A layer's outline is its tar without the files' data. It stands in for a layer that was converted
 * before, when later ones are laid over it.
 */
#include <fcntl.h>
#include <stdio.h>

#include "common/base/fd.h"
#include "common/base/text.h"
#include "nodeagent/importer/entries.h"
#include "nodeagent/importer/pack.h"
#include "nodeagent/importer/steps.h"
#include "nodeagent/storage/mirrors.h"

#define SETTINGS_MAX ((size_t)256 << 10)
/* Some tools leave out the last file's padding, and the two empty blocks. */
#define TAR_ENDING 1536

struct conversion {
    const PbImportJob *job;
    tree *files;
    uint64_t tar_room;
    uint64_t data_room; /* a sparse file is larger than its tar */
    size_t current;     /* the layer, from 1, that is in the file "tar" */
};

static ssize_t keep_only_registry(char *table)
{
    g_autoptr(GRegex) regex = g_regex_new(NPM_BUILT_IN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    int end = 0;

    if (g_regex_match(regex, table, 0, &match))
        g_match_info_fetch_pos(match, 0, &start, &end);
    memmove(table, table + start, end - start);
    table[end - start] = '\0';
    return end - start;
}

static bool add_entry(struct conversion *self, reader *in, entry *clean, size_t index,
                      writer *outline, GError **err)
{
    uint64_t size = archive_entry_size(clean);
    bool is_table = entry_is_npm_table(clean);
    ssize_t kept = is_table || entry_is_settings(clean) ? (ssize_t)size : 0;
    g_autofree char *text = kept ? g_malloc0(kept + 1) : NULL;

    if (size > self->data_room)
        return fail_too_large(err);
    self->data_room -= size;
    if (kept && archive_read_data(in, text, kept) != kept)
        return fail_reading(in, err);
    if (kept && is_table)
        kept = keep_only_registry(text);
    if (!tree_add(self->files, clean, index, text, err))
        return fail_within(err, "%.200s: ", archive_entry_pathname(clean));
    archive_entry_set_size(clean, kept);
    return !outline ||
           (archive_write_header(outline, clean) >= ARCHIVE_WARN &&
            archive_write_data(outline, text, kept) == kept) ||
           fail(err, CODE_INVALID_ARGUMENT, "%.200s: %s", archive_entry_pathname(clean),
                archive_error_string(outline));
}

static bool add_layer(struct conversion *self, int tar, writer *outline, GError **err)
{
    g_autoptr(reader) in = reader_open(tar, false, err);
    entry *given;

    tree_begin_layer(self->files);
    for (size_t index = 0; in && reader_next(in, &given, err); index++) {
        if (!given)
            return true;
        g_autoptr(entry) clean = entry_clean(given);
        if (clean && !add_entry(self, in, clean, index, outline, err))
            return false;
    }
    return false;
}

static bool unpack(struct conversion *self, const PbImageLayer *layer, int tar, GError **err)
{
    scoped_fd int blob = member_open(layer->member, err);
    g_autoptr(reader) in = blob < 0 ? NULL : reader_open(blob, true, err);
    entry *stream;

    return in && reader_next(in, &stream, err) &&
           (!stream || reader_copy(in, tar, &self->tar_room, err)) &&
           check_digest(tar, layer->diff_id, "its tar", err) &&
           (ftruncate(tar, lseek(tar, 0, SEEK_END) + TAR_ENDING) == 0 ||
            fail_errno(err, "end its tar"));
}

/* A lower layer is unpacked again only for a hard link to one of its files. */
static int open_tar(unsigned layer, void *arg, GError **err)
{
    struct conversion *self = arg;
    bool lower = layer != self->current;

    if (layer <= self->job->known) {
        fail(err, CODE_ABORTED, "it needs the files of layer %u", layer);
        return -1;
    }
    scoped_fd int tar = lower ? open("lower", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                              : open("tar", O_RDONLY | O_CLOEXEC);
    bool ok = (tar >= 0 || fail_errno(err, "open its tar")) &&
              (!lower || unpack(self, self->job->layers[layer - 1], tar, err));

    return ok ? g_steal_fd(&tar) : -1;
}

static bool convert(struct conversion *self, size_t number, GError **err)
{
    const PbImportJob *job = self->job;
    g_autofree char *outline_path = g_strdup_printf("outline.%zu", number);
    g_autofree char *layer_path = g_strdup_printf("layer.%zu", number);
    bool known = number < job->known;

    if (!known)
        unlink(outline_path);
    scoped_fd int file =
        open(outline_path, (known ? O_RDONLY : O_WRONLY | O_CREAT) | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(err, "open its outline");
    if (known)
        return add_layer(self, file, NULL, err);

    self->current = number + 1;
    printf("Converting layer %zu of %zu\n", number + 1, job->n_layers);
    scoped_fd int tar = open("tar", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    g_autoptr(writer) outline = writer_open(file, true);
    return unpack(self, job->layers[number], tar, err) && add_layer(self, tar, outline, err) &&
           (archive_write_close(outline) == ARCHIVE_OK || fail_errno(err, "write its outline")) &&
           pack_layer(self->files, open_tar, self, layer_path, err);
}

static void add_settings(const char *path, const struct inode *inode, void *arg)
{
    const char *text = inode ? inode->settings : NULL;
    GString *all = arg;

    if (text && all->len < SETTINGS_MAX)
        g_string_append_printf(all, "%s\n", text + (g_str_has_prefix(text, BOM) ? strlen(BOM) : 0));
}

bool step_convert(const PbImportJob *job, PbImportResult *result, GError **err)
{
    g_autoptr(tree) files = tree_new();
    g_autoptr(GString) settings = g_string_new(NULL);
    struct conversion self = { job, files, job->bytes_max, job->bytes_max };

    for (size_t i = 0; i < job->n_layers; i++)
        if (!convert(&self, i, err))
            return fail_within(err, "layer %zu of the image: ", i + 1);
    tree_visit(files, false, add_settings, settings);
    result->settings = g_utf8_make_valid(settings->str, -1);
    return true;
}
