/* ScanFolders. */
#include <errno.h>

#include "common/tree/reader.h"
#include "common/tree/stamp.h"
#include "images/guest/base/handlers.h"
#include "images/guest/files/followed.h"
#include "images/guest/files/mark.h"
#include "images/guest/files/user.h"

/* The most that an entry or a listing takes on the wire beside its name. */
#define ENTRY_COST 32
/* The replies wait in memory, so that a slow reader holds up no other scan. */
#define REPLIES_MAX 1024

/* One tree is followed at a time. Going to another and back costs only a full scan. */
static struct {
    struct fiber_lock lock;
    char *key;
    followed *folders;
} tree;

struct scan {
    file_call call;
    const PbScanFoldersRequest *request;
    int root;
    GHashTable *listed;
    bool new_links;
    GPtrArray *replies; /* of GBytes */
    GByteArray *reply;  /* being filled: packed messages in a row are one message */
};

static void add_to_reply(struct scan *self, const PbScanFoldersResponse *piece, bool last)
{
    g_autoptr(GBytes) packed = pb_pack(piece);
    size_t size = g_bytes_get_size(packed);

    if (self->reply->len && self->reply->len + size > TREE_PART_BYTES) {
        g_ptr_array_add(self->replies, g_bytes_new(self->reply->data, self->reply->len));
        g_byte_array_set_size(self->reply, 0);
    }
    g_byte_array_append(self->reply, g_bytes_get_data(packed, NULL), size);
    if (last)
        g_ptr_array_add(self->replies, g_bytes_new(self->reply->data, self->reply->len));
}

static void add_listing(struct scan *self, const char *path, PbFileType type, GArray *entries)
{
    g_autofree PbListingEntry **pointers = g_new(PbListingEntry *, entries->len + 1);
    PbScanFoldersResponse piece = PB_INIT(ScanFoldersResponse);
    PbListing listing = PB_INIT(Listing);
    unsigned next = 0;

    listing.path = bytes_of(path);
    listing.type = type;
    listing.entries = pointers;
    piece.n_listings = 1;
    piece.listings = (PbListing *[]){ &listing };
    do {
        listing.n_entries = 0;
        for (size_t size = PATH_MAX + NAME_MAX; next < entries->len && size < TREE_PART_BYTES;) {
            PbListingEntry *entry = &g_array_index(entries, PbListingEntry, next++);

            pointers[listing.n_entries++] = entry;
            size += ENTRY_COST + entry->name.len;
        }
        add_to_reply(self, &piece, false);
    } while (next < entries->len);
}

/* Sets errno on failure. */
static bool describe_all(struct scan *self, const char *path, int fd, const GPtrArray *names,
                         GArray *entries)
{
    bool has_links = false;

    for (unsigned i = 0; i < names->len; i++) {
        PbListingEntry entry = PB_INIT(ListingEntry);
        struct stat status;

        if (fstatat(fd, names->pdata[i], &status, AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno != ENOENT)
                return false;
            continue;
        }
        g_autofree char *inner = S_ISDIR(status.st_mode) ? tree_join(path, names->pdata[i]) : NULL;
        entry.name = bytes_of(names->pdata[i]);
        entry.type = type_of(&status);
        entry.stamp = stamp_of(&status);
        entry.size = S_ISREG(status.st_mode) ? status.st_size : 0;
        entry.followed = inner && followed_has(tree.folders, inner, &status);
        has_links |= S_ISREG(status.st_mode) && status.st_nlink > 1;
        g_array_append_val(entries, entry);
    }
    self->new_links |= followed_listed(tree.folders, path, entries->len, has_links);
    return true;
}

static bool list(struct scan *self, const char *path, GError **err)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(PbListingEntry));
    scoped_fd int fd = open_beneath(self->root, path, O_PATH | O_DIRECTORY);
    PbFileType type = PB_FILE_TYPE_FOLDER;

    if (fd >= 0)
        followed_arm(tree.folders, path, fd);
    g_autoptr(GPtrArray) names = fd < 0 ? NULL : folder_names(fd);
    if (!names || !describe_all(self, path, fd, names, entries)) {
        bool gone = errno == ENOENT || errno == ENOTDIR || errno == ELOOP;

        if (!gone && errno != EACCES)
            return fail_file(err, "list", path);
        type = gone ? PB_FILE_TYPE_ABSENT : PB_FILE_TYPE_OTHER;
        g_array_set_size(entries, 0);
        if (gone)
            followed_drop(tree.folders, path);
    }
    add_listing(self, path, type, entries);
    return self->replies->len < REPLIES_MAX ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "%.1000s has too many files to scan; name the bulk of them in .paddockignore",
                self->call.path);
}

/* Parents go first, so that each learns which of its folders were followed before this scan. */
static bool list_each(struct scan *self, GHashTable *paths, GError **err)
{
    unsigned count;
    g_autofree char **sorted = (char **)g_hash_table_get_keys_as_array(paths, &count);

    qsort(sorted, count, sizeof *sorted, compare_names);
    for (unsigned i = 0; i < count; i++)
        if (g_hash_table_add(self->listed, g_strdup(sorted[i])) && !list(self, sorted[i], err))
            return false;
    return true;
}

static bool scan(void *arg, GError **err)
{
    struct scan *self = arg;
    const PbScanFoldersRequest *request = self->request;
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    scoped_fd int root = open_followed(AT_FDCWD, self->call.path, O_PATH | O_DIRECTORY);
    PbScanFoldersResponse last = PB_INIT(ScanFoldersResponse);
    struct stat status;
    struct stat slash;

    if (root < 0 || fstat(root, &status) < 0 || stat("/", &slash) < 0)
        return fail_file(err, "scan", self->call.path);
    if (status.st_dev == slash.st_dev && status.st_ino == slash.st_ino)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the whole of / cannot be a workspace; create the sandbox with another "
                    "working folder");
    self->root = root;
    for (size_t i = 0; i < request->n_folders; i++) {
        char *path = tree_path(&request->folders[i], err);

        if (!path)
            return false;
        g_hash_table_add(paths, path);
    }
    if (!followed_has(tree.folders, "", &status))
        g_hash_table_add(paths, g_strdup(""));
    followed_changes(tree.folders, request->cursor, !request->n_folders, paths);
    if (!list_each(self, paths, err))
        return false;
    if (self->new_links)
        followed_changes(tree.folders, "", false, paths);
    if (!list_each(self, paths, err))
        return false;
    g_autofree char *cursor = followed_cursor(tree.folders);
    last.cursor = cursor;
    last.mark_count = request->mark ? mark_count(root, request->mark) : 0;
    add_to_reply(self, &last, true);
    return true;
}

static bool follow(const file_call *call, GError **err)
{
    g_autofree char *key = g_strdup_printf("%u %s", call->user->uid, call->path);

    if (tree.folders && g_str_equal(key, tree.key))
        return true;
    g_free(tree.key);
    tree.key = g_steal_pointer(&key);
    g_clear_pointer(&tree.folders, followed_free);
    return (tree.folders = followed_new(err)) != NULL;
}

bool serve_scan_folders(stream *call, GError **err)
{
    g_autoptr(PbScanFoldersRequest) request = stream_expect(call, PB_TYPE(ScanFoldersRequest), err);
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) replies = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    struct scan self = { .request = request, .listed = listed, .replies = replies, .reply = reply };
    bool ok = request && file_call_begin(&self.call, request->user, request->path, err) &&
              fiber_lock(&tree.lock, err);

    if (ok) {
        ok = follow(&self.call, err) && as_user(&self.call, scan, &self, err);
        /* A scan that stopped between arming a folder and its children has left no true record. */
        if (!ok)
            g_clear_pointer(&tree.folders, followed_free);
        fiber_unlock(&tree.lock);
    }
    file_call_clear(&self.call);
    for (unsigned i = 0; ok && i < replies->len; i++)
        ok = stream_send(call, replies->pdata[i], err);
    return ok;
}
