/*
 * Finds what changed in the sandbox, a round of listings at a time. This side chooses which folders
 * to look into, so the guest needs no rules and never enters an ignored one.
 */
#include "api/workspace/land.h"
#include "common/tree/draft.h"

#define FOLDERS_PER_CALL 2000
#define CURSOR_MAX 256

struct folder {
    char *path;
    PbFileType type;
    GPtrArray *entries; /* of PbListingEntry, which the replies own */
};

struct fetch {
    struct sync *sync;
    char *cursor;
    size_t heard;       /* entries and listings, in all rounds */
    GHashTable *wanted; /* folders to ask for */
    GPtrArray *replies;
    GPtrArray *folders;
    GPtrArray *files; /* to download */
    uint64_t bytes;
    uint64_t mark_count;
};

static void folder_free(void *arg)
{
    struct folder *folder = arg;

    g_free(folder->path);
    g_ptr_array_unref(folder->entries);
    g_free(folder);
}

static int compare_folders(const void *a, const void *b)
{
    return strcmp((*(struct folder *const *)a)->path, (*(struct folder *const *)b)->path);
}

static bool take_listings(void **reply, void *arg, GError **err)
{
    PbScanFoldersResponse *response = g_steal_pointer(reply);
    struct fetch *self = arg;

    g_ptr_array_add(self->replies, response);
    g_free(self->cursor);
    self->cursor = g_strndup(response->cursor, CURSOR_MAX);
    self->mark_count = response->mark_count;
    /* Padding counts too, since the reply is kept. */
    self->heard += 1 + protobuf_c_message_get_packed_size(&response->base) / NAME_MAX;
    for (size_t i = 0; i < response->n_listings; i++) {
        const PbListing *listing = response->listings[i];
        g_autofree char *path = tree_path(&listing->path, NULL);
        struct folder *last =
            self->folders->len ? self->folders->pdata[self->folders->len - 1] : NULL;

        if (!path)
            return fail_malformed(err);
        if (!last || !g_str_equal(last->path, path)) {
            last = g_new(struct folder, 1);
            *last = (struct folder){ g_steal_pointer(&path), listing->type, g_ptr_array_new() };
            g_ptr_array_add(self->folders, last);
        }
        for (size_t j = 0; j < listing->n_entries; j++)
            g_ptr_array_add(last->entries, listing->entries[j]);
        self->heard += 1 + listing->n_entries;
    }
    return self->heard <= 2 * WORKSPACE_ENTRIES_MAX ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "the sandbox's workspace has over %d entries; name the bulk of them in " OWN_RULES,
                WORKSPACE_ENTRIES_MAX);
}

/* What the sandbox has is now no news, but perhaps what the user has since replaced. */
static void rewind_index(struct fetch *self)
{
    workspace_index *index = self->sync->index;

    sync_note(self->sync, "the sandbox's files have gone back in time, or were replaced: merging "
                          "them with yours, which all stay");
    index_start_mark(index);
    index->rewound = true;
    /* No listing would show what it now lacks, so it is sent afresh. */
    index_drop(index, HISTORY);
    *index->cursor = *self->cursor = '\0';
    g_hash_table_add(self->wanted, g_strdup(""));
    g_ptr_array_set_size(self->folders, 0);
}

static bool scan(struct fetch *self, GError **err)
{
    PbSyncMark *mark = &self->sync->index->mark;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree ProtobufCBinaryData *folders = g_new(ProtobufCBinaryData, FOLDERS_PER_CALL);
    g_autofree char *cursor = g_strdup(self->cursor);
    PbScanFoldersRequest request = PB_INIT(ScanFoldersRequest);
    GHashTableIter each;
    char *path;

    g_hash_table_iter_init(&each, self->wanted);
    while (paths->len < FOLDERS_PER_CALL && g_hash_table_iter_next(&each, (void **)&path, NULL)) {
        g_hash_table_iter_steal(&each);
        folders[paths->len] = bytes_of(path);
        g_ptr_array_add(paths, path);
    }
    request.sandbox = self->sync->peer->sandbox;
    request.cursor = cursor;
    request.mark = mark;
    request.folders = folders;
    request.n_folders = paths->len;
    g_ptr_array_set_size(self->folders, 0);
    g_ptr_array_set_size(self->replies, 0);
    if (!peer_ask(self->sync->peer, METHOD_SCAN_FOLDERS, &request, take_listings, self, err))
        return false;
    if (self->mark_count < mark->count)
        rewind_index(self);
    else
        mark->count = self->mark_count;
    g_ptr_array_sort(self->folders, compare_folders);
    return true;
}

static void leave(struct fetch *self, const char *path, const struct entry *known,
                  const PbListingEntry *found)
{
    struct sync *sync = self->sync;

    if (known && known->standing == PB_STANDING_LEFT && known->remote == found->stamp)
        return;
    if (!sync->index->fresh && !(known && known->children))
        g_hash_table_add(sync->report->left,
                         g_strconcat(path, found->type == PB_FILE_TYPE_FOLDER ? "/" : "", NULL));
    index_put(sync->index, path, found->type, PB_STANDING_LEFT)->remote = found->stamp;
}

static bool compare_entry(struct fetch *self, const char *path, struct entry *known,
                          const PbListingEntry *found, GError **err)
{
    struct sync *sync = self->sync;
    bool is_folder = found->type == PB_FILE_TYPE_FOLDER;
    bool fresh = sync->index->fresh;

    if (ignore_matches(sync->rules, path, is_folder) || found->type == PB_FILE_TYPE_OTHER) {
        if (!ignore_check(sync->rules, err))
            return false;
        leave(self, path, known, found);
        return true;
    }
    if (known && (known->standing == PB_STANDING_LEFT || (known->children != NULL) != is_folder)) {
        if (!land_removal(sync, path, err))
            return false;
        known = NULL;
    }
    if (is_folder && !known && !fresh && !land_folder(sync, path, err))
        return false;
    self->sync->unmarked |= !known || !is_folder;
    if (is_folder && (!known || !found->followed))
        g_hash_table_add(self->wanted, g_strdup(path));
    if (fresh ? !known || !is_folder : !known && is_folder)
        index_put(sync->index, path, found->type,
                  fresh ? PB_STANDING_THERE_ONLY : PB_STANDING_SHARED)
            ->remote = found->stamp;
    if (!is_folder && !fresh) {
        g_ptr_array_add(self->files, g_strdup(path));
        self->bytes += found->size;
    }
    return true;
}

static bool remove_unseen(struct fetch *self, const char *path, const struct entry *folder,
                          unsigned pass, const char *only, GError **err)
{
    g_autoptr(GList) entries = g_hash_table_get_values(folder->children);

    for (const GList *link = entries; link; link = link->next) {
        const struct entry *entry = link->data;

        if (entry->seen == pass || (only && !g_str_equal(entry->name, only)))
            continue;
        g_autofree char *inner = tree_join(path, entry->name);
        if (!land_removal(self->sync, inner, err))
            return false;
    }
    return true;
}

static bool is_unchanged(const struct entry *known, const PbListingEntry *found)
{
    return known && !known->children && known->standing != PB_STANDING_LEFT &&
           known->remote == found->stamp;
}

/* It is never looked into, and the index holds only what was sent. */
static bool is_sent_history(const char *folder, const struct entry *known,
                            const PbListingEntry *found)
{
    return !*folder && known && known->children && g_str_equal(known->name, HISTORY) &&
           found->type == PB_FILE_TYPE_FOLDER;
}

/* With `only`, it deals with the entry of that name and no other. */
static bool compare_folder(struct fetch *self, const struct folder *listed, const char *only,
                           GError **err)
{
    struct entry *folder = index_find(self->sync->index, listed->path);
    unsigned pass = sync_next_pass();

    /* One that is wanted was found only in this round, so its own rules have not been fetched. */
    if (!folder || !folder->children || g_hash_table_contains(self->wanted, listed->path))
        return true;
    if (listed->type == PB_FILE_TYPE_OTHER && !only)
        sync_note(self->sync, "%s/ was not fetched: the sandbox's user cannot read it",
                  *listed->path ? listed->path : ".");
    if (listed->type != PB_FILE_TYPE_FOLDER)
        return true;
    for (unsigned i = 0; i < listed->entries->len; i++) {
        const PbListingEntry *found = listed->entries->pdata[i];
        g_autofree char *name = tree_path(&found->name, NULL);

        if (!name || !*name || strchr(name, '/') || found->type < PB_FILE_TYPE_FILE ||
            found->type > PB_FILE_TYPE_OTHER)
            return fail_malformed(err);
        if (is_draft_name(name) || (only && !g_str_equal(name, only)))
            continue;
        struct entry *known = g_hash_table_lookup(folder->children, name);
        if (!is_unchanged(known, found) && !is_sent_history(listed->path, known, found)) {
            g_autofree char *path = tree_join(listed->path, name);
            ProtobufCBinaryData whole = bytes_of(path);
            g_autofree char *checked = tree_path(&whole, NULL);

            /* To fail would keep the user from running the command that removes it. */
            if (!checked)
                sync_note(self->sync, "%.200s... was not fetched: its path is too long or deep",
                          path);
            else if (!compare_entry(self, path, known, found, err))
                return false;
            known = g_hash_table_lookup(folder->children, name);
        }
        if (known)
            known->seen = pass;
    }
    return remove_unseen(self, listed->path, folder, pass, only, err);
}

static bool compare_all(struct fetch *self, const char *only, GError **err)
{
    g_ptr_array_set_size(self->files, 0);
    self->bytes = 0;
    for (unsigned i = 0; i < self->folders->len; i++)
        if (!compare_folder(self, self->folders->pdata[i], only, err))
            return false;
    return land_files(self->sync, self->files, self->bytes, err);
}

/* What was left behind under rules that have since changed has no event in the sandbox. */
static void want_released(struct fetch *self, const char *path, const struct entry *folder)
{
    GHashTableIter each;
    const struct entry *entry;

    g_hash_table_iter_init(&each, folder->children);
    while (g_hash_table_iter_next(&each, NULL, (void **)&entry)) {
        if (!entry->children && entry->standing != PB_STANDING_LEFT)
            continue;
        g_autofree char *inner = tree_join(path, entry->name);
        if (is_within_git(inner))
            continue;
        if (entry->children)
            want_released(self, inner, entry);
        else if (entry->content.type != PB_FILE_TYPE_OTHER &&
                 !ignore_matches(self->sync->rules, inner,
                                 entry->content.type == PB_FILE_TYPE_FOLDER))
            g_hash_table_add(self->wanted, g_strdup(path));
    }
}

static bool take_rounds(struct fetch *self, GError **err)
{
    workspace_index *index = self->sync->index;

    /* A command that makes a .gitignore means it for the outputs beside it. */
    for (bool looked_back = false;;) {
        if (!scan(self, err) || !compare_all(self, GIT_RULES, err) || !compare_all(self, NULL, err))
            return false;
        if (!looked_back && !g_hash_table_size(self->wanted)) {
            want_released(self, "", index->top);
            looked_back = true;
        }
        if (!g_hash_table_size(self->wanted))
            break;
    }
    self->sync->unmarked |= index->rewound;
    index->changed |= index->fresh || index->rewound || !g_str_equal(index->cursor, self->cursor);
    index->fresh = index->rewound = false;
    g_free(index->cursor);
    index->cursor = g_steal_pointer(&self->cursor);
    return ignore_check(self->sync->rules, err);
}

bool sync_fetch(struct sync *self, GError **err)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) replies = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(folder_free);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    struct fetch fetch = {
        self, g_strdup(self->index->cursor), 0, wanted, replies, folders, files
    };
    bool ok = take_rounds(&fetch, err);

    g_free(fetch.cursor);
    return ok;
}
