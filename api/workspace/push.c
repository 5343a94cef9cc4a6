/* Finds what changed locally, and sends it on the condition that the sandbox's copy has not. */
#include <errno.h>

#include "api/workspace/content.h"
#include "api/workspace/sync.h"
#include "common/tree/reader.h"
#include "common/tree/stamp.h"

#define REMOVALS_PER_MESSAGE 256

struct change {
    const char *path;
    struct content content; /* ABSENT for a removal */
    uint64_t local;
};

struct push {
    struct sync *sync;
    unsigned pass;
    size_t entries;
    GPtrArray *removals; /* each folder after what it holds */
    GPtrArray *puts;     /* each folder before what it holds */
    uint64_t bytes;
    GArray *sent; /* of struct change */
};

static void plan_removal(struct push *self, const char *path, const struct entry *entry)
{
    g_autoptr(GList) entries = entry->children ? g_hash_table_get_values(entry->children) : NULL;

    for (const GList *link = entries; link; link = link->next) {
        const struct entry *child = link->data;
        g_autofree char *inner = tree_join(path, child->name);

        plan_removal(self, inner, child);
    }
    if (entry->standing == PB_STANDING_SHARED &&
        ignore_sends(self->sync->rules, path, entry->children != NULL))
        g_ptr_array_add(self->removals, g_strdup(path));
}

static bool plan_folder(struct push *self, int fd, const char *path, struct entry *folder,
                        GError **err);

static bool plan_entry(struct push *self, int fd, const char *path, struct entry *known,
                       const struct stat *status, GError **err)
{
    PbFileType type = type_of(status);
    bool is_folder = type == PB_FILE_TYPE_FOLDER;

    if (type == PB_FILE_TYPE_OTHER || !ignore_sends(self->sync->rules, path, is_folder))
        return true;
    if (known && !is_folder && is_as_synced(known, fd, tree_name(path), status)) {
        known->local = stamp_of(status);
        self->sync->index->changed = true;
        return true;
    }
    if (known && (known->children != NULL) != is_folder) {
        plan_removal(self, path, known);
        known = NULL;
    }
    if (!is_folder || !known || known->standing != PB_STANDING_SHARED)
        g_ptr_array_add(self->puts, g_strdup(path));
    self->bytes += is_folder ? 0 : status->st_size;
    scoped_fd int inner = is_folder ? open_beneath(fd, tree_name(path), O_PATH | O_DIRECTORY) : -1;
    return !is_folder || plan_folder(self, inner, path, known, err);
}

/* `folder` is NULL if it is new. */
static bool plan_folder(struct push *self, int fd, const char *path, struct entry *folder,
                        GError **err)
{
    g_autoptr(GPtrArray) names = fd < 0 ? NULL : folder_names(fd);
    unsigned found = 0;

    if (!names) {
        g_autofree char *whole = tree_join(self->sync->index->folder, path);

        fail_file(err, "list", whole);
        return fail_within(err, "mend this, or name it in " OWN_RULES ": ");
    }
    if ((self->entries += names->len) > WORKSPACE_ENTRIES_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "%s has over %d entries; name the bulk of them in " OWN_RULES,
                    self->sync->index->folder, WORKSPACE_ENTRIES_MAX);
    for (unsigned i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        struct entry *known = folder ? g_hash_table_lookup(folder->children, name) : NULL;
        struct stat status;

        if (fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno == ENOENT)
                continue;
            return fail_file(err, "list", path);
        }
        if (known) {
            found++;
            known->seen = self->pass;
            if (known->local == stamp_of(&status))
                continue;
        }
        g_autofree char *inner = tree_join(path, name);
        if (!plan_entry(self, fd, inner, known, &status, err))
            return false;
    }
    if (!folder || found == g_hash_table_size(folder->children))
        return true;
    g_autoptr(GList) entries = g_hash_table_get_values(folder->children);
    for (const GList *link = entries; link; link = link->next) {
        const struct entry *entry = link->data;
        g_autofree char *inner = entry->seen == self->pass ? NULL : tree_join(path, entry->name);

        if (inner)
            plan_removal(self, inner, entry);
    }
    return true;
}

static void guard(const struct push *self, PbTreeItem *item, const char *path)
{
    const struct entry *known = index_find(self->sync->index, path);

    item->stamp =
        known && !known->children && known->standing != PB_STANDING_LEFT ? known->remote : 0;
    /* The history goes one way, so no fetch would settle a conflict in it. */
    item->unguarded = is_within_git(path);
}

static bool send_removals(struct push *self, stream *call, GError **err)
{
    PbTreeItem items[REMOVALS_PER_MESSAGE];
    PbTreeItem *pointers[REMOVALS_PER_MESSAGE];
    size_t count = 0;

    for (unsigned i = 0; i < self->removals->len; i++) {
        struct change change = { self->removals->pdata[i], { PB_FILE_TYPE_ABSENT } };
        PbTreeItem *item = pointers[count] = &items[count];

        *item = (PbTreeItem)PB_INIT(TreeItem);
        item->path = bytes_of(change.path);
        item->type = PB_FILE_TYPE_ABSENT;
        guard(self, item, change.path);
        g_array_append_val(self->sent, change);
        if (++count < REMOVALS_PER_MESSAGE && i + 1 < self->removals->len)
            continue;
        if (!upload_send(call, pointers, count, err))
            return false;
        count = 0;
    }
    return true;
}

static bool send_puts(struct push *self, stream *call, GError **err)
{
    const struct peer *peer = self->sync->peer;
    g_autoptr(tree_reader) reader = tree_reader_only(self->sync->index->folder, self->puts, err);
    g_autoptr(EVP_MD_CTX) hash = EVP_MD_CTX_new();
    uint64_t done = 0;
    unsigned next = 0;
    PbTreePart part;

    while (reader && !tree_reader_is_done(reader)) {
        if (!tree_read(reader, &part, err))
            return false;
        for (size_t i = 0; i < part.n_items; i++) {
            PbTreeItem *item = part.items[i];

            if (item->type) {
                struct change change = { self->puts->pdata[next++], .local = item->stamp };

                if (item->type == PB_FILE_TYPE_OTHER)
                    return fail(err, CODE_PERMISSION_DENIED,
                                "cannot read %s/%s; mend that, or name it in " OWN_RULES,
                                self->sync->index->folder, change.path);
                /* It went away just now, which the next push will see. */
                item->type = item->type == PB_FILE_TYPE_ABSENT ? PB_FILE_TYPE_OTHER : item->type;
                item->mode &= ACCESSPERMS;
                guard(self, item, change.path);
                g_array_append_val(self->sent, change);
            }
            content_add(&g_array_index(self->sent, struct change, self->sent->len - 1).content,
                        hash, item);
            done += item->data.len;
        }
        if (!upload_send(call, part.items, part.n_items, err))
            return false;
        if (peer->progress)
            peer->progress("sending", done, self->bytes);
    }
    return reader != NULL;
}

static void record(struct sync *sync, const struct change *change, uint64_t stamp, bool last)
{
    struct entry *known = index_find(sync->index, change->path);
    PbFileType type = change->content.type;

    sync->index->changed = true;
    if (type == PB_FILE_TYPE_OTHER)
        return;
    if (type == PB_FILE_TYPE_ABSENT && stamp) {
        sync->report->removed_there += known && !known->children;
        index_drop(sync->index, change->path);
    } else if (type == PB_FILE_TYPE_ABSENT && known && known->children) {
        /* It still holds something, such as ignored outputs, and must not come back as new. */
        known->standing = PB_STANDING_THERE_ONLY;
    } else if (!stamp) {
        sync->refused = true;
        if (last)
            sync_note(sync, "%s was not sent: the sandbox has something else in its place",
                      change->path);
    } else if (type == PB_FILE_TYPE_FOLDER && known && known->children) {
        known->standing = PB_STANDING_SHARED;
    } else if ((known = index_put(sync->index, change->path, type, PB_STANDING_SHARED)) &&
               !known->children) {
        known->content = change->content;
        known->local = change->local;
        known->remote = stamp;
        sync->report->sent++;
    }
}

static bool send_all(struct push *self, bool last, GError **err)
{
    PbUploadFilesRequest first = PB_INIT(UploadFilesRequest);
    PbSyncMark mark = self->sync->index->mark;

    mark.count++;
    first.mark = &mark;
    first.guarded = true;
    g_autoptr(stream) call = upload_open(self->sync->peer, &first, NULL, err);
    if (!call || !send_removals(self, call, err) ||
        (self->puts->len && !send_puts(self, call, err)))
        return false;
    g_autofree uint64_t *stamps = g_new(uint64_t, self->sent->len);
    if (!upload_finish(call, stamps, self->sent->len, err))
        return false;
    self->sync->index->mark = mark;
    self->sync->index->changed = true;
    self->sync->unmarked = false;
    for (unsigned i = 0; i < self->sent->len; i++)
        record(self->sync, &g_array_index(self->sent, struct change, i), stamps[i], last);
    return true;
}

bool sync_mark(struct sync *self, GError **err)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GArray) sent = g_array_new(FALSE, FALSE, sizeof(struct change));
    struct push push = { self, .removals = none, .puts = none, .sent = sent };

    return !self->unmarked || send_all(&push, true, err);
}

bool sync_push(struct sync *self, bool last, GError **err)
{
    g_autoptr(GPtrArray) removals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) puts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) sent = g_array_new(FALSE, FALSE, sizeof(struct change));
    struct push push = { self, sync_next_pass(), .removals = removals, .puts = puts, .sent = sent };

    self->refused = false;
    return plan_folder(&push, self->root, "", self->index->top, err) &&
           ignore_check(self->rules, err) &&
           (removals->len + puts->len == 0 || send_all(&push, last, err));
}
