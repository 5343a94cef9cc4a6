#include "common/tree/reader.h"

#include <errno.h>

#include "common/tree/bulk.h"
#include "common/tree/stamp.h"

#define ITEMS_MAX 256
/* The most that an item takes on the wire beside its path and data. */
#define ITEM_COST 64
#define ENTRY_MAX (ITEM_COST + 2 * PATH_MAX)
/* O_NONBLOCK, in case it has just become a pipe. */
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY)

struct tree_reader {
    char *top;
    int root;
    struct parents parents;
    bool sizes_only;
    const GPtrArray *only;
    unsigned next_only;
    GPtrArray *ahead; /* the paths yet to come in a walk, the next one last */
    uint64_t offset;  /* for a top that is a file */
    uint64_t length;
    char *path; /* of the latest entry */
    int file;   /* open while it has more */
    uint64_t left;
    bool large;
    struct bulk bulk;
    size_t used;
    size_t cost;
    PbTreeItem items[ITEMS_MAX];
    PbTreeItem *pointers[ITEMS_MAX];
    uint8_t buffer[TREE_PART_BYTES];
};

static bool fail_read(const tree_reader *self, GError **err)
{
    g_autofree char *path = g_build_filename(self->top, self->path, NULL);

    return fail_file(err, "read", path);
}

static tree_reader *reader_new(const char *path, int flags, GError **err)
{
    g_autoptr(tree_reader) self = g_new(tree_reader, 1);

    memset(self, 0, offsetof(tree_reader, items));
    self->top = g_strdup(path);
    self->file = -1;
    self->ahead = g_ptr_array_new_with_free_func(g_free);
    self->root = self->parents.root = open_followed(AT_FDCWD, path, O_PATH | flags);
    return self->root >= 0 || fail_read(self, err) ? g_steal_pointer(&self) : NULL;
}

tree_reader *tree_reader_new(const char *path, uint64_t offset, uint64_t length, GError **err)
{
    tree_reader *self = reader_new(path, 0, err);

    if (self) {
        self->offset = MIN(offset, INT64_MAX);
        self->length = length;
        g_ptr_array_add(self->ahead, g_strdup(""));
    }
    return self;
}

tree_reader *tree_reader_only(const char *folder, const GPtrArray *paths, GError **err)
{
    tree_reader *self = reader_new(folder, O_DIRECTORY, err);

    if (self)
        self->only = paths;
    return self;
}

void tree_reader_free(tree_reader *self)
{
    parents_clear(&self->parents);
    fd_close(&self->root);
    fd_close(&self->file);
    bulk_clear(&self->bulk);
    g_ptr_array_unref(self->ahead);
    g_free(self->top);
    g_free(self->path);
    g_free(self);
}

bool tree_reader_is_done(const tree_reader *self)
{
    return self->file < 0 && (self->only ? self->next_only == self->only->len : !self->ahead->len);
}

static ProtobufCBinaryData keep(tree_reader *self, const char *text)
{
    ProtobufCBinaryData kept = { strlen(text), self->buffer + self->used };

    memcpy(kept.data, text, kept.len);
    self->used += kept.len;
    return kept;
}

static bool open_file(tree_reader *self, int folder, struct stat *status)
{
    bool top = !*self->path;
    scoped_fd int fd = top ? open_followed(AT_FDCWD, self->top, READ_FLAGS)
                           : open_beneath(folder, tree_name(self->path), READ_FLAGS);
    uint64_t offset = top ? self->offset : 0;

    if (fd < 0 || fstat(fd, status) < 0)
        return false;
    if (!S_ISREG(status->st_mode))
        return errno = ENOENT, false;
    /* One that grows ends where it did at first. Those of /proc claim to be empty. */
    self->left =
        status->st_size ? status->st_size - MIN(offset, (uint64_t)status->st_size) : UINT64_MAX;
    if (top && self->length)
        self->left = MIN(self->left, self->length);
    if (offset && self->left && lseek(fd, (off_t)offset, SEEK_SET) < 0)
        return false;
    self->large = status->st_size && self->left > BULK_BYTES;
    bulk_reset(&self->bulk);
    self->file = g_steal_fd(&fd);
    return true;
}

static bool enter_folder(tree_reader *self)
{
    scoped_fd int fd = open_beneath(self->root, self->path, O_PATH | O_DIRECTORY);
    g_autoptr(GPtrArray) names = fd < 0 ? NULL : folder_names(fd);

    if (!names)
        return false;
    g_ptr_array_sort(names, compare_names);
    for (unsigned i = names->len; i > 0; i--)
        g_ptr_array_add(self->ahead, tree_join(self->path, names->pdata[i - 1]));
    return true;
}

/* Sets errno on failure. */
static bool describe(tree_reader *self, PbTreeItem *item)
{
    const char *name = tree_name(self->path);
    int folder = *name ? parents_open(&self->parents, self->path, false) : self->root;
    struct stat status;

    if (folder < 0 || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
        return false;
    if (S_ISREG(status.st_mode) && !self->sizes_only && !open_file(self, folder, &status))
        return false;
    if (S_ISDIR(status.st_mode) && !self->only && !enter_folder(self))
        return false;
    if (S_ISLNK(status.st_mode)) {
        g_autofree char *target = link_target(folder, name);

        if (!target)
            return false;
        item->data = keep(self, target);
    }
    if (self->only && self->file >= 0)
        stamp_settle(&status);
    item->type = type_of(&status);
    item->permissions_case = PB_TREE_ITEM_MODE;
    item->mode = status.st_mode & ALLPERMS;
    item->modified_nanos = nanos_of(status.st_mtim) ?: 1;
    item->size = S_ISREG(status.st_mode) ? status.st_size : 0;
    item->stamp = stamp_of(&status);
    return true;
}

static bool start_entry(tree_reader *self, PbTreeItem *item, GError **err)
{
    g_free(self->path);
    self->path = self->only ? g_strdup(self->only->pdata[self->next_only++])
                            : g_ptr_array_steal_index(self->ahead, self->ahead->len - 1);
    ProtobufCBinaryData path = bytes_of(self->path);
    g_autofree char *checked = tree_path(&path, err);
    if (!checked)
        return false;
    item->path = keep(self, self->path);
    if (describe(self, item))
        return *self->path || item->type != PB_FILE_TYPE_OTHER ||
               fail(err, CODE_FAILED_PRECONDITION,
                    "cannot read %.1000s: it is a device, pipe or socket; use a command instead",
                    self->top);
    bool gone = errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
    item->type = gone ? PB_FILE_TYPE_ABSENT : PB_FILE_TYPE_OTHER;
    return (gone && *self->path) || (self->only && errno == EACCES) || fail_read(self, err);
}

static bool read_large(tree_reader *self, PbTreeItem *item)
{
    size_t room = TREE_PART_BYTES - self->cost - self->used;

    if (!bulk_read(&self->bulk, self->file, MIN(room, self->left), &item->data))
        return false;
    self->left = item->data.len ? self->left - item->data.len : 0;
    /* The part ends here, since another read would overwrite these bytes. */
    self->cost += room;
    return true;
}

static bool read_small(tree_reader *self, PbTreeItem *item)
{
    item->data.data = self->buffer + self->used;
    for (size_t room; self->left && (room = TREE_PART_BYTES - self->cost - self->used);) {
        ssize_t count = read(self->file, self->buffer + self->used, MIN(room, self->left));

        if (count < 0)
            return false;
        self->left = count ? self->left - count : 0;
        self->used += count;
        item->data.len += count;
    }
    return true;
}

static bool read_piece(tree_reader *self, PbTreeItem *item, GError **err)
{
    if (!(self->large ? read_large : read_small)(self, item))
        return fail_read(self, err);
    item->more = self->left > 0;
    if (!item->more)
        fd_close(&self->file);
    return true;
}

bool tree_read(tree_reader *self, PbTreePart *part, GError **err)
{
    *part = (PbTreePart)PB_INIT(TreePart);
    part->items = self->pointers;
    self->used = self->cost = 0;
    while (!tree_reader_is_done(self) && part->n_items < ITEMS_MAX &&
           self->used + self->cost + ENTRY_MAX < TREE_PART_BYTES) {
        PbTreeItem *item = &self->items[part->n_items];

        *item = (PbTreeItem)PB_INIT(TreeItem);
        self->cost += ITEM_COST;
        if (self->file < 0 && !start_entry(self, item, err))
            return false;
        if (self->file >= 0 && !read_piece(self, item, err))
            return false;
        /* A walk leaves out what went away while it ran. */
        if (self->only || item->type != PB_FILE_TYPE_ABSENT)
            part->items[part->n_items++] = item;
    }
    return true;
}

uint64_t tree_measure(const char *path)
{
    g_autoptr(tree_reader) self = tree_reader_new(path, 0, 0, NULL);
    uint64_t total = 0;
    PbTreePart part;

    if (!self)
        return 0;
    self->sizes_only = true;
    while (!tree_reader_is_done(self) && tree_read(self, &part, NULL))
        for (size_t i = 0; i < part.n_items; i++)
            total += part.items[i]->size;
    return total;
}
