/* cp: a file or a tree, into a sandbox or out of one. */
#include "api/cli/base/values.h"
#include "api/cli/files/bound.h"
#include "api/cli/files/piping.h"
#include "api/cli/options/interrupt.h"
#include "common/base/marks.h"
#include "common/tree/git_name.h"
#include "common/tree/reader.h"
#include "common/tree/writer.h"

static char *max_size;

static const GOptionEntry options[] = {
    OPTION_TEXT("max-size", &max_size, "SIZE",
                "The most to take out (4G more than its disks hold)"),
    { 0 },
};

struct copy {
    const struct invocation *call;
    remote remote;
    tree_writer *writer;
    struct bound bound;
    char *top;
    uint64_t total;
    uint64_t bytes;
    uint64_t files;
    uint64_t skipped;
    bool in_git; /* the entry in hand, which is then not written */
};

/* What the source is called in a folder; "" if what it holds is meant, as by "DIR/.". */
static char *name_of(const char *source)
{
    char *name = g_path_get_basename(source);

    if (g_str_equal(name, ".") || g_str_equal(name, "..") || g_str_equal(name, "/"))
        *name = '\0';
    return name;
}

static void check_git(struct copy *self, const PbTreeItem *item)
{
    g_autofree char *path = tree_path(&item->path, NULL);
    g_autofree char *parent = tree_parent(path);

    self->in_git = is_within_git(path);
    if (self->in_git && !is_within_git(parent) && ++self->skipped)
        say("left out %s: git would run what it holds; if you trust it, copy it by its own name",
            path);
}

static void count(struct copy *self, const PbTreePart *part)
{
    for (size_t i = 0; i < part->n_items; i++) {
        const PbTreeItem *item = part->items[i];

        if (self->writer && item->type)
            check_git(self, item);
        if (self->in_git)
            continue;
        self->files += item->type == PB_FILE_TYPE_FILE || item->type == PB_FILE_TYPE_LINK;
        self->bytes += item->type == PB_FILE_TYPE_LINK ? 0 : item->data.len;
        if (item->type == PB_FILE_TYPE_OTHER && ++self->skipped)
            say("left out %.*s: it is a device, pipe or socket", (int)item->path.len,
                item->path.data);
    }
    self->remote.peer.progress("copying", self->bytes, self->total);
}

static bool copy_in(struct copy *self, const char *source, GError **err)
{
    g_autoptr(tree_reader) reader = tree_reader_new(source, 0, 0, err);
    PbUploadFilesRequest first = PB_INIT(UploadFilesRequest);
    g_autofree char *name = name_of(source);
    PbTreePart part;

    if (!reader)
        return false;
    if (!g_utf8_validate(name, -1, NULL))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the source's name is not UTF-8; rename it, or copy the folder that holds it");
    first.path = self->remote.path;
    first.name = name;
    g_autoptr(stream) call = upload_open(&self->remote.peer, &first, &self->top, err);
    self->total = call && isatty(STDERR_FILENO) ? tree_measure(source) : 0;
    while (call && !tree_reader_is_done(reader)) {
        if (!tree_read(reader, &part, err) || !upload_send(call, part.items, part.n_items, err))
            return false;
        count(self, &part);
    }
    return call && upload_finish(call, NULL, 0, err);
}

/* The writer words a bad item as its caller's slip, which here it is not. */
static bool blame_sandbox(GError **err)
{
    if (error_code(*err) != CODE_INVALID_ARGUMENT || g_str_has_prefix((*err)->message, FILE_ERROR))
        return false;
    g_autoptr(GError) cause = g_steal_pointer(err);
    return fail(err, CODE_INTERNAL,
                "the sandbox sent a malformed tree (%s); if this goes on, destroy the sandbox",
                cause->message);
}

static bool take_part(void **reply, void *arg, GError **err)
{
    const PbTreePart *part = *reply;
    struct copy *self = arg;

    if (!bound_admit(&self->bound, &self->remote.peer, part, err))
        return false;
    if (!tree_write(self->writer, part->items, part->n_items, err))
        return blame_sandbox(err);
    self->total = part->total_bytes ?: self->total;
    count(self, part);
    return true;
}

static bool copy_out(struct copy *self, const char *destination, GError **err)
{
    PbDownloadFilesRequest request = PB_INIT(DownloadFilesRequest);
    g_autofree char *name = name_of(self->remote.path);
    g_autoptr(tree_writer) writer = self->writer = tree_writer_new(destination, name, TREE_HOSTILE);

    REMOTE_LEND(&request, &self->remote);
    request.measure = isatty(STDERR_FILENO);
    self->top = g_strdup(tree_writer_top(writer));
    return peer_ask(&self->remote.peer, METHOD_DOWNLOAD_FILES, &request, take_part, self, err) &&
           (tree_writer_finish(writer, err) || blame_sandbox(err));
}

static bool copy(void *arg, GError **err)
{
    struct copy *self = arg;
    const struct invocation *call = self->call;
    bool out = is_remote(call->operand);
    const char *local = out ? call->second : call->operand;

    if (max_size && (!out || g_str_equal(local, "-")))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--max-size is for a copy out of a sandbox to a path; leave it out");
    if (!parse_size("--max-size", max_size, &self->bound.chosen_mib, err) ||
        !remote_open(&self->remote, out ? call->operand : call->second, err))
        return false;
    if (g_str_equal(local, "-") && call->json)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--json cannot go with \"-\"; use `paddock file read` or `paddock file write`");
    if (g_str_equal(local, "-"))
        return out ? pipe_out(&self->remote, 0, 0, err) : pipe_in(&self->remote, -1, false, err);
    return out ? copy_out(self, local, err) : copy_in(self, local, err);
}

static bool cp(struct invocation *call, GError **err)
{
    struct copy self = { call };

    if (!call->second || !*call->operand || !*call->second)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "give a source and a destination, one of them as NAME:PATH");
    if (is_remote(call->operand) == is_remote(call->second))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "exactly one of the two must be in a sandbox, as NAME:PATH; start a local path "
                    "that has a colon with ./");
    bool ok = run_interruptibly(copy, &self, err);
    g_autofree char *top = g_utf8_make_valid(self.top ?: "", -1);
    if (ok && call->json)
        print_json(json_pack("{ss sI sI sI}", "path", top, "files", (json_int_t)self.files, "bytes",
                             (json_int_t)self.bytes, "skipped", (json_int_t)self.skipped));
    remote_clear(&self.remote);
    g_free(self.top);
    return ok || end_if_interrupted(call, err);
}

const struct command cp_command = {
    .name = "cp",
    .summary = "Copy a file or a folder into a sandbox, or out of one",
    .usage = "(PATH NAME:PATH | NAME:PATH PATH) [OPTIONS]",
    .example = "paddock cp work:/mnt/user-data/outputs ./results",
    .options = { file_user_options, options },
    .takes_operand = true,
    .takes_second = true,
    .run = cp,
};
