#include "common/tree/writer.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/tree/bulk.h"
#include "common/tree/draft.h"
#include "common/tree/git_name.h"
#include "common/tree/stamp.h"

/* Of the paths of `locked`, which a stranger could add to without end. */
#define LOCKED_BYTES_MAX ((size_t)256 << 20)

struct tree_writer {
    char *top;
    bool within; /* a folder that the caller named */
    enum tree_trust trust;
    unsigned allowed; /* bits of a mode */
    place top_file;   /* if the top is a file, nothing else may come */
    struct parents parents;
    GArray *stamps;
    GPtrArray *locked; /* of struct locked */
    size_t locked_bytes;

    /* The entry in hand. */
    char *path;
    const char *name;
    bool more;
    draft draft; /* not open if the entry is being skipped */
    struct bulk bulk;
    unsigned mode;
    int64_t modified_nanos;
    uint64_t expected;
    bool guarded;
};

/* A new folder whose mode would keep us out, and so must wait for the end. */
struct locked {
    unsigned mode;
    char path[];
};

tree_writer *tree_writer_new(const char *path, const char *name, enum tree_trust trust)
{
    tree_writer *self = g_new0(tree_writer, 1);

    self->within = *name && (g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR));
    self->top = g_build_filename(path, self->within ? name : NULL, NULL);
    self->trust = trust;
    self->allowed = trust == TREE_HOSTILE ? ACCESSPERMS & ~current_umask() : ALLPERMS;
    self->top_file = NO_PLACE;
    self->parents.root = -1;
    self->stamps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    self->locked = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void tree_writer_free(tree_writer *self)
{
    draft_clear(&self->draft);
    bulk_clear(&self->bulk);
    place_clear(&self->top_file);
    parents_clear(&self->parents);
    fd_close(&self->parents.root);
    g_array_unref(self->stamps);
    g_ptr_array_unref(self->locked);
    g_free(self->top);
    g_free(self->path);
    g_free(self);
}

const char *tree_writer_top(const tree_writer *self)
{
    return self->top;
}

const GArray *tree_writer_stamps(const tree_writer *self)
{
    return self->stamps;
}

static bool fail_write(const tree_writer *self, GError **err)
{
    g_autofree char *path = g_build_filename(self->top, self->path, NULL);

    return fail_file(err, "write", path);
}

static bool settle(tree_writer *self, uint64_t stamp)
{
    if (self->trust == TREE_GUARDED)
        g_array_append_val(self->stamps, stamp);
    return true;
}

static uint64_t stamp_at(int folder, const char *name)
{
    struct stat status;

    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? stamp_of(&status) : 0;
}

static bool set_folder_mode(const tree_writer *self, const char *path, unsigned mode)
{
    scoped_fd int fd = open_beneath(self->parents.root, path, O_RDONLY | O_DIRECTORY);

    return fd >= 0 && fchmod(fd, mode) == 0;
}

static bool adopt_folder(tree_writer *self, const PbTreeItem *item)
{
    if (!item->permissions_case)
        return true;
    if ((self->mode & S_IRWXU) != S_IRWXU && self->trust != TREE_GUARDED) {
        size_t size = strlen(self->path) + 1;

        if ((self->locked_bytes += size) > LOCKED_BYTES_MAX)
            return errno = ENOMEM, false;
        struct locked *later = g_malloc(sizeof *later + size);

        later->mode = self->mode;
        memcpy(later->path, self->path, size);
        g_ptr_array_add(self->locked, later);
    }
    return set_folder_mode(self, self->path, self->mode | S_IRWXU);
}

static bool open_root(tree_writer *self)
{
    if (self->parents.root < 0)
        self->parents.root = make_folders(open_followed, AT_FDCWD, self->top);
    return self->parents.root >= 0;
}

static bool put_top_folder(tree_writer *self, const PbTreeItem *item)
{
    bool existed = g_file_test(self->top, G_FILE_TEST_EXISTS);

    return open_root(self) && (existed || adopt_folder(self, item)) && settle(self, STAMP_UNKNOWN);
}

static bool put_folder(tree_writer *self, int folder, const PbTreeItem *item)
{
    struct stat status;

    if (mkdirat(folder, self->name, 0777) == 0)
        return adopt_folder(self, item) && settle(self, STAMP_UNKNOWN);
    if (errno != EEXIST || fstatat(folder, self->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode) ? settle(self, STAMP_UNKNOWN)
                                   : self->trust == TREE_GUARDED && settle(self, 0);
}

static bool take_away(tree_writer *self, int folder)
{
    struct stat status;

    if (fstatat(folder, self->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT && settle(self, STAMP_UNKNOWN);
    bool is_folder = S_ISDIR(status.st_mode);
    if (self->guarded && !is_folder && stamp_of(&status) != self->expected)
        return settle(self, 0);
    if (unlinkat(folder, self->name, is_folder ? AT_REMOVEDIR : 0) == 0)
        return settle(self, STAMP_UNKNOWN);
    return self->trust == TREE_GUARDED && errno == ENOTEMPTY && settle(self, 0);
}

/* The new file stands in for the old one, so it takes its owner and by default its mode. */
static bool start_file(tree_writer *self, int folder, const PbTreeItem *item)
{
    bool named = !*self->path;
    struct stat old;
    struct stat made;

    if (fstatat(folder, self->name, &old, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT && draft_open_first(&self->draft, folder, self->mode);
    if (!S_ISREG(old.st_mode) && named)
        return errno = S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP, false;
    if (!S_ISREG(old.st_mode))
        return draft_open(&self->draft, folder, self->mode);
    if (!item->permissions_case)
        self->mode = old.st_mode & (self->trust == TREE_HOSTILE ? ACCESSPERMS : ALLPERMS);
    /* Or a build tool could take it for older than what it built from the last version. */
    if (self->trust == TREE_GUARDED)
        self->modified_nanos = settled_nanos();
    if ((named && faccessat(folder, self->name, W_OK, AT_EACCESS) < 0) ||
        !draft_open(&self->draft, folder, self->mode) || fstat(self->draft.fd, &made) < 0)
        return false;
    if ((made.st_uid == old.st_uid && made.st_gid == old.st_gid) ||
        fchown(self->draft.fd, old.st_uid, old.st_gid) == 0)
        return true;
    /* It is now another user's, and must not run as that one. */
    self->mode &= ACCESSPERMS;
    return !named || made.st_uid == old.st_uid;
}

static bool end_file(tree_writer *self)
{
    if (!*self->draft.name)
        return true;
    if (!draft_seal(&self->draft, self->mode, self->modified_nanos))
        return false;
    if (self->guarded && stamp_at(self->draft.folder, self->name) != self->expected) {
        draft_clear(&self->draft);
        return settle(self, 0);
    }
    uint64_t stamp = draft_commit(&self->draft, self->name);
    return stamp && settle(self, stamp);
}

static bool start_top(tree_writer *self, const PbTreeItem *item)
{
    /* The same stranger may have left the link there before. */
    if (self->trust == TREE_HOSTILE && (self->within || item->type == PB_FILE_TYPE_FILE) &&
        g_file_test(self->top, G_FILE_TEST_IS_SYMLINK))
        return errno = ELOOP, false;
    if (item->type == PB_FILE_TYPE_FOLDER)
        return put_top_folder(self, item);
    if (g_str_has_suffix(self->top, "/"))
        return errno = EISDIR, false;
    if (!place_find(&self->top_file, self->top, PLACE_FOLLOW | PLACE_MAKE))
        return false;
    self->name = self->top_file.name;
    return start_file(self, self->top_file.folder, item);
}

/* These three set errno on failure. */
static bool start_below(tree_writer *self, const PbTreeItem *item)
{
    bool removing = item->type == PB_FILE_TYPE_ABSENT;
    int folder = open_root(self) ? parents_open(&self->parents, self->path, !removing) : -1;

    if (folder < 0 && removing && errno == ENOENT)
        return settle(self, STAMP_UNKNOWN);
    if (folder < 0)
        return self->trust == TREE_GUARDED && (errno == ENOTDIR || errno == ELOOP) &&
               settle(self, 0);
    self->name = tree_name(self->path);
    switch (item->type) {
    case PB_FILE_TYPE_FILE:
        return start_file(self, folder, item);
    case PB_FILE_TYPE_LINK:
        return draft_link(&self->draft, folder, &item->data);
    case PB_FILE_TYPE_FOLDER:
        return put_folder(self, folder, item);
    default:
        return take_away(self, folder);
    }
}

static bool start_entry(tree_writer *self, const PbTreeItem *item)
{
    self->mode = (item->permissions_case ? item->mode : 0644) & self->allowed;
    self->modified_nanos = item->modified_nanos;
    self->expected = item->stamp;
    self->guarded = self->trust == TREE_GUARDED && !item->unguarded;
    if (item->type == PB_FILE_TYPE_OTHER ||
        (self->trust == TREE_HOSTILE && is_within_git(self->path)))
        return settle(self, 0);
    return *self->path ? start_below(self, item) : start_top(self, item);
}

static bool add_piece(tree_writer *self, const PbTreeItem *item)
{
    bool whole = !self->more && !item->more;

    self->more = item->more;
    if (*self->draft.name && self->draft.fd >= 0 &&
        !(whole ? write_all(self->draft.fd, item->data.data, item->data.len)
                : bulk_write(&self->bulk, self->draft.fd, item->data, !item->more)))
        return false;
    return self->more || end_file(self);
}

static bool is_in_turn(const tree_writer *self, const PbTreeItem *item)
{
    if (self->more)
        return !item->type && !item->path.len;
    if (self->top_file.name || (item->more && item->type != PB_FILE_TYPE_FILE))
        return false;
    if (!item->path.len)
        return !self->path &&
               (item->type == PB_FILE_TYPE_FILE || item->type == PB_FILE_TYPE_FOLDER);
    if (self->trust == TREE_HOSTILE && (!self->path || item->type == PB_FILE_TYPE_ABSENT))
        return false;
    return item->type >= PB_FILE_TYPE_FILE && item->type <= PB_FILE_TYPE_ABSENT;
}

bool tree_write(tree_writer *self, PbTreeItem *const *items, size_t count, GError **err)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_in_turn(self, items[i]))
            return fail(err, CODE_INVALID_ARGUMENT,
                        "an item is out of turn: the top comes first, each entry has a type, and "
                        "only a file has later pieces");
        if (!self->more) {
            g_free(self->path);
            if (!(self->path = tree_path(&items[i]->path, err)))
                return false;
        }
        if ((!self->more && !start_entry(self, items[i])) || !add_piece(self, items[i]))
            return fail_write(self, err);
    }
    return true;
}

bool tree_writer_finish(tree_writer *self, GError **err)
{
    if (self->more || !self->path)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the items for %.1000s ended too soon, so its last file was not written",
                    self->top);
    for (unsigned i = self->locked->len; i > 0; i--) {
        const struct locked *folder = self->locked->pdata[i - 1];

        if (!set_folder_mode(self, folder->path, folder->mode))
            return fail_file(err, "set the mode of", folder->path);
    }
    if (self->trust != TREE_GUARDED)
        return true;
    /* Lost in a crash, these files would look to the next sync as if they had been deleted. */
    scoped_fd int fd = open_followed(AT_FDCWD, self->top, O_RDONLY);
    return (fd >= 0 && syncfs(fd) == 0) || fail_file(err, "flush", self->top);
}
