#include "api/workspace/land.h"

#include <errno.h>

#include "api/workspace/content.h"
#include "common/base/file.h"
#include "common/tree/draft.h"
#include "common/tree/stamp.h"

#define PATHS_PER_CALL 2000
#define COPIES_MAX 1000

struct landing {
    struct sync *sync;
    const GPtrArray *paths;
    unsigned next;
    unsigned end; /* of this call's paths */
    uint64_t done;
    uint64_t total;
    EVP_MD_CTX *hash;

    /* The entry in hand. */
    const char *path;
    char *folder_path; /* where it lands, which is not its parent if that is blocked */
    int folder;
    draft draft;
    bool more;
    struct content content;
    uint64_t stamp;
    int64_t modified_nanos;
};

static bool fail_local(const struct sync *sync, const char *verb, const char *path, GError **err)
{
    g_autofree char *whole = tree_join(sync->index->folder, path);

    return fail_file(err, verb, whole);
}

static bool is_blocked(void)
{
    return errno == ENOTDIR || errno == ELOOP;
}

static char *copy_name(const char *name, unsigned number)
{
    int room = NAME_MAX - (int)sizeof CONFLICT_SUFFIX "-1000";

    return number == 1 ? g_strdup_printf("%.*s" CONFLICT_SUFFIX, room, name)
                       : g_strdup_printf("%.*s" CONFLICT_SUFFIX "-%u", room, name, number);
}

/* Where a local file or link stands in for a folder, a folder beside it takes its place. */
static int open_landing_folder(int root, const char *path, char **real)
{
    int fd = make_folders(open_beneath, root, path);

    *real = g_strdup(path);
    if (fd >= 0 || !is_blocked())
        return fd;
    g_autofree char *parent = tree_parent(path);
    g_autofree char *real_parent = NULL;
    scoped_fd int outer = open_landing_folder(root, parent, &real_parent);
    for (unsigned number = 0; outer >= 0 && number <= COPIES_MAX; number++) {
        g_autofree char *name =
            number ? copy_name(tree_name(path), number) : g_strdup(tree_name(path));

        g_free(*real);
        *real = tree_join(real_parent, name);
        if ((fd = make_folders(open_beneath, outer, name)) >= 0 || !is_blocked())
            break;
    }
    return fd;
}

bool land_folder(struct sync *self, const char *path, GError **err)
{
    scoped_fd int fd = make_folders(open_beneath, self->root, path);

    return fd >= 0 || is_blocked() || fail_local(self, "make", path, err);
}

static bool is_git_rules(const char *path)
{
    /* Under any case of its name, it may be the one that git reads. */
    return g_ascii_strcasecmp(tree_name(path), GIT_RULES) == 0;
}

/* Why the sandbox may not give the path this file's text, or for -1 none; or NULL. */
static const char *objection(struct sync *self, const char *path, int fd)
{
    if (g_ascii_strcasecmp(tree_name(path), OWN_RULES) == 0)
        return "is yours alone to change";
    if (is_git_rules(path) && ignore_would_reveal(self->rules, path, fd))
        return "would no longer hide some of your files";
    return NULL;
}

static bool keep_both(struct landing *self, const char *why, GError **err)
{
    struct sync *sync = self->sync;
    g_autofree char *parent = tree_parent(self->path);
    struct stat status;

    for (unsigned number = g_str_equal(parent, self->folder_path); number <= COPIES_MAX; number++) {
        g_autofree char *name =
            number ? copy_name(tree_name(self->path), number) : g_strdup(tree_name(self->path));
        g_autofree char *copy = tree_join(self->folder_path, name);

        if (fstatat(self->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        if (!draft_commit(&self->draft, name))
            return fail_local(sync, "write", copy, err);
        sync_note(sync, "%s %s: kept yours, and saved the sandbox's as %s", self->path, why, copy);
        return true;
    }
    return fail(err, CODE_RESOURCE_EXHAUSTED, "%s already has %d copies named *%s*; remove them",
                self->path, COPIES_MAX, CONFLICT_SUFFIX);
}

/* Sets *local to the stamp that goes with the incoming content, if the local file now has that. */
static bool place_draft(struct landing *self, const struct entry *known, uint64_t *local,
                        GError **err)
{
    const char *name = tree_name(self->path);
    g_autofree char *parent = tree_parent(self->path);
    const char *why = objection(self->sync, self->path, self->draft.fd);
    struct content here;
    struct stat status;

    if (!g_str_equal(parent, self->folder_path))
        return keep_both(self, "is below what is a file or a link here", err);
    /* This look comes last, so that next to no time passes before the rename. */
    bool exists = fstatat(self->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (!exists && errno != ENOENT)
        return fail_local(self->sync, "write", self->path, err);
    bool untouched = exists ? is_as_synced(known, self->folder, name, &status)
                            : !known || known->standing != PB_STANDING_SHARED;
    if (exists && self->sync->index->rewound)
        why = "may be older in the sandbox";
    if (untouched && !why) {
        self->sync->report->fetched++;
        return (*local = draft_commit(&self->draft, name)) ||
               fail_local(self->sync, "write", self->path, err);
    }
    if (exists && content_read(&here, self->folder, name, &status) &&
        content_has_same_bytes(&here, &self->content)) {
        *local = here.mode == self->content.mode ? stamp_of(&status) : STAMP_UNKNOWN;
        return true;
    }
    return keep_both(self, untouched ? why : "changed on both sides", err);
}

static bool end_entry(struct landing *self, GError **err)
{
    workspace_index *index = self->sync->index;
    struct entry *known = index_find(index, self->path);
    bool shared = known && known->standing == PB_STANDING_SHARED;
    unsigned had = shared ? known->content.mode : 0;
    uint64_t local = STAMP_UNKNOWN;

    /* The sandbox opens a file to others no further than the umask would. */
    if (self->content.type == PB_FILE_TYPE_FILE)
        self->content.mode = (self->content.mode & (had | ~current_umask())) | S_IRUSR;
    if (shared || self->modified_nanos <= 0 || self->modified_nanos > settled_nanos())
        self->modified_nanos = settled_nanos();
    if (shared && content_equals(&self->content, &known->content))
        local = known->local;
    else if (!draft_seal(&self->draft, self->content.mode, self->modified_nanos) ||
             (++self->sync->landed <= FLUSHED_SINGLY && self->draft.fd >= 0 &&
              fdatasync(self->draft.fd) < 0))
        return fail_local(self->sync, "write", self->path, err);
    else if (!place_draft(self, known, &local, err))
        return false;
    draft_clear(&self->draft);
    struct entry *entry = index_put(index, self->path, self->content.type, PB_STANDING_SHARED);
    if (entry) {
        entry->content = self->content;
        entry->local = local;
        entry->remote = self->stamp;
    }
    return true;
}

static bool start_entry(struct landing *self, const PbTreeItem *item, GError **err)
{
    self->path = self->next < self->end ? self->paths->pdata[self->next++] : NULL;
    if (!self->path || item->path.len != strlen(self->path) ||
        memcmp(item->path.data, self->path, item->path.len) != 0 || !item->type ||
        (item->more && item->type != PB_FILE_TYPE_FILE))
        return fail_malformed(err);
    if (item->type == PB_FILE_TYPE_OTHER)
        sync_note(self->sync, "%s was not fetched: the sandbox's user cannot read it", self->path);
    /* Anything else has changed since it was listed, so the next scan will have it. */
    if (item->type != PB_FILE_TYPE_FILE && item->type != PB_FILE_TYPE_LINK)
        return true;
    g_autofree char *parent = tree_parent(self->path);
    if (g_strcmp0(parent, self->folder_path) != 0) {
        fd_close(&self->folder);
        g_clear_pointer(&self->folder_path, g_free);
        self->folder = open_landing_folder(self->sync->root, parent, &self->folder_path);
    }
    self->stamp = item->stamp;
    self->modified_nanos = item->modified_nanos;
    return (self->folder >= 0 && (item->type == PB_FILE_TYPE_FILE
                                      ? draft_open(&self->draft, self->folder, 0600)
                                      : draft_link(&self->draft, self->folder, &item->data))) ||
           fail_local(self->sync, "write", self->path, err);
}

static bool take_item(struct landing *self, const PbTreeItem *item, GError **err)
{
    if (self->more && (item->type || item->path.len))
        return fail_malformed(err);
    if (!self->more && !start_entry(self, item, err))
        return false;
    if (!*self->draft.name)
        return true;
    if (item->data.len > self->sync->room)
        return fail(
            err, CODE_RESOURCE_EXHAUSTED,
            "with %s, the sandbox has sent more than its disk can hold; name that in " OWN_RULES,
            self->path);
    self->sync->room -= item->data.len;
    self->done += item->data.len;
    self->more = item->more;
    content_add(&self->content, self->hash, item);
    if (self->draft.fd >= 0 && !write_all(self->draft.fd, item->data.data, item->data.len))
        return fail_local(self->sync, "write", self->path, err);
    return self->more || end_entry(self, err);
}

static bool take_part(void **reply, void *arg, GError **err)
{
    const PbTreePart *part = *reply;
    struct landing *self = arg;

    for (size_t i = 0; i < part->n_items; i++)
        if (!take_item(self, part->items[i], err))
            return false;
    if (self->sync->peer->progress)
        self->sync->peer->progress("fetching", self->done, self->total);
    return true;
}

bool land_files(struct sync *self, const GPtrArray *paths, uint64_t total, GError **err)
{
    g_autofree ProtobufCBinaryData *only = g_new(ProtobufCBinaryData, PATHS_PER_CALL);
    g_autoptr(EVP_MD_CTX) hash = EVP_MD_CTX_new();
    struct landing landing = { self, paths, .total = total, .hash = hash, .folder = -1 };
    PbDownloadFilesRequest request = PB_INIT(DownloadFilesRequest);
    bool ok = true;

    request.sandbox = self->peer->sandbox;
    request.only = only;
    while (ok && landing.end < paths->len) {
        for (request.n_only = 0; request.n_only < PATHS_PER_CALL && landing.end < paths->len;)
            only[request.n_only++] = bytes_of(paths->pdata[landing.end++]);
        ok = peer_ask(self->peer, METHOD_DOWNLOAD_FILES, &request, take_part, &landing, err) &&
             ((landing.next == landing.end && !landing.more) || fail_malformed(err));
    }
    draft_clear(&landing.draft);
    fd_close(&landing.folder);
    g_free(landing.folder_path);
    return ok;
}

static bool remove_local(struct sync *self, const char *path, const struct entry *entry,
                         GError **err)
{
    g_autofree char *parent = tree_parent(path);
    const char *why = entry->children ? NULL : objection(self, path, -1);
    scoped_fd int folder = open_beneath(self->root, parent, O_PATH | O_DIRECTORY);
    struct stat status;

    if (folder < 0 || fstatat(folder, entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || is_blocked() || fail_local(self, "remove", path, err);
    if (entry->children)
        return unlinkat(folder, entry->name, AT_REMOVEDIR) == 0 || errno == ENOTEMPTY ||
               errno == ENOTDIR || errno == EBUSY || fail_local(self, "remove", path, err);
    if (!why && !is_as_synced(entry, folder, entry->name, &status))
        why = "has changed here";
    if (why) {
        sync_note(self, "%s was removed in the sandbox, but %s: kept yours", path, why);
        return true;
    }
    self->report->removed_here++;
    return unlinkat(folder, entry->name, 0) == 0 || fail_local(self, "remove", path, err);
}

bool land_removal(struct sync *self, const char *path, GError **err)
{
    const struct entry *entry = index_find(self->index, path);
    g_autoptr(GList) names = entry->children ? g_hash_table_get_keys(entry->children) : NULL;

    for (const GList *name = names; name; name = name->next) {
        g_autofree char *inner = tree_join(path, name->data);

        if (!land_removal(self, inner, err))
            return false;
    }
    if (entry->standing == PB_STANDING_SHARED && !self->index->rewound &&
        !ignore_matches(self->rules, path, entry->children != NULL) &&
        !remove_local(self, path, entry, err))
        return false;
    if (!ignore_check(self->rules, err))
        return false;
    self->unmarked = true;
    index_drop(self->index, path);
    return true;
}
