#include "nodeagent/importer/tree.h"

#include <limits.h>

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"
#define LINK_HOPS_MAX 40
/* Names looked at. Repeated whiteouts and long links would otherwise cost hours for a small tar. */
#define STEPS_FREE 4000000
#define STEPS_PER_ENTRY 200

/* What has gone stays until its layer ends, in case its folder is made again. */
struct node {
    struct node *parent;
    GHashTable *children;
    struct inode *inode;
    size_t length; /* of its path */
    unsigned born;
    unsigned changed;
};

struct tree {
    struct node *root;
    unsigned layer;
    size_t entries;
    size_t steps;
};

static void clear_inode(void *arg)
{
    struct inode *self = arg;

    g_free(self->target);
    g_free(self->settings);
    archive_entry_free(self->folder);
}

static struct inode *inode_new(const tree *self, mode_t type)
{
    struct inode inode = { type, self->layer, self->layer };

    return g_rc_box_dup(sizeof inode, &inode);
}

static void set_inode(struct node *node, struct inode *inode)
{
    if (node->inode)
        g_rc_box_release_full(node->inode, clear_inode);
    node->inode = inode;
}

static void node_free(void *arg)
{
    struct node *node = arg;

    g_clear_pointer(&node->children, g_hash_table_unref);
    set_inode(node, NULL);
    g_free(node);
}

static bool is_type(const struct node *node, mode_t type)
{
    return node && node->inode && node->inode->type == type;
}

static struct node *child_of(const struct node *node, const char *name)
{
    return node && node->children ? g_hash_table_lookup(node->children, name) : NULL;
}

/* Removes those for which `each` is true. */
static void sift_children(struct node *node, GHRFunc each, tree *self)
{
    if (!node->children)
        return;
    self->steps += g_hash_table_size(node->children);
    g_hash_table_foreach_remove(node->children, each, self);
}

tree *tree_new(void)
{
    tree *self = g_new0(tree, 1);

    self->root = g_new0(struct node, 1);
    self->root->inode = inode_new(self, AE_IFDIR);
    return self;
}

void tree_free(tree *self)
{
    node_free(self->root);
    g_free(self);
}

static gboolean forget_gone(void *name, void *value, void *arg)
{
    struct node *node = value;

    if (node->changed == ((tree *)arg)->layer)
        sift_children(node, forget_gone, arg);
    return !node->inode;
}

void tree_begin_layer(tree *self)
{
    sift_children(self->root, forget_gone, self);
    self->layer++;
}

/* What no lower layer has needs no whiteout. */
static gboolean erase(void *name, void *value, void *arg)
{
    struct node *node = value;
    tree *self = arg;

    sift_children(node, erase, self);
    set_inode(node, NULL);
    node->changed = self->layer;
    return node->born == self->layer;
}

static gboolean is_there(void *name, void *value, void *unused)
{
    return ((struct node *)value)->inode != NULL;
}

/* A whiteout spares what its own layer holds, whichever of the two comes first. */
static gboolean erase_lower(void *name, void *value, void *arg)
{
    struct node *node = value;
    tree *self = arg;

    sift_children(node, erase_lower, self);
    if (node->inode && node->inode->layer < self->layer &&
        !(node->children && g_hash_table_find(node->children, is_there, NULL)))
        set_inode(node, NULL);
    node->changed = self->layer;
    return false;
}

static bool count_entry(tree *self, GError **err)
{
    if (self->steps > STEPS_FREE + STEPS_PER_ENTRY * self->entries)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the image goes over the same files too often; merge its layers into one");
    return ++self->entries <= TREE_ENTRIES_MAX ||
           fail(err, CODE_INVALID_ARGUMENT, "the image has over %d files; leave some out",
                TREE_ENTRIES_MAX);
}

/* Finds or makes it; the caller gives it its inode. */
static struct node *place(tree *self, struct node *folder, const char *name, GError **err)
{
    struct node *node = child_of(folder, name);
    size_t length = folder->length + 1 + strlen(name);

    if (strlen(name) > NAME_MAX || length >= PATH_MAX) {
        fail(err, CODE_INVALID_ARGUMENT, "its name is longer than Linux allows");
        return NULL;
    }
    if (!count_entry(self, err))
        return NULL;
    if (!folder->children)
        folder->children = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, node_free);
    if (!node && g_hash_table_size(folder->children) == TREE_FOLDER_MAX) {
        fail(err, CODE_INVALID_ARGUMENT, "its folder has over %d names; spread them over several",
             TREE_FOLDER_MAX);
        return NULL;
    }
    if (!node) {
        node = g_memdup2(&(struct node){ folder, .length = length, .born = self->layer },
                         sizeof *node);
        g_hash_table_insert(folder->children, g_strdup(name), node);
    }
    node->changed = self->layer;
    return node;
}

/*
 * To a folder, through links, which never lead out of the root. For a whiteout nothing is made,
 * and a link that has just replaced a folder is not followed: the whiteout was for that folder.
 */
static struct node *walk(tree *self, struct node *at, const char *path, bool whiteout,
                         unsigned *hops, GError **err)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);

    self->steps += g_strv_length(parts);
    at = *path == '/' ? self->root : at;
    for (char **part = parts; at && *part; part++) {
        struct node *next = child_of(at, *part);

        if (!**part || g_str_equal(*part, ".")) {
            next = at;
        } else if (g_str_equal(*part, "..")) {
            next = at->parent ?: at;
        } else if (is_type(next, AE_IFLNK) && !(whiteout && next->inode->layer == self->layer)) {
            if (++*hops > LINK_HOPS_MAX) {
                fail(err, CODE_INVALID_ARGUMENT, "the links on the way to it form a loop");
                return NULL;
            }
            next = walk(self, at, next->inode->target, whiteout, hops, err);
        } else if (is_type(next, AE_IFDIR)) {
            next->changed = self->layer;
        } else if ((next = whiteout ? NULL : place(self, at, *part, err))) {
            set_inode(next, inode_new(self, AE_IFDIR));
        }
        at = next;
    }
    return at;
}

static struct node *folder_of(tree *self, const char *path, bool whiteout, GError **err)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return walk(self, self->root, folder, whiteout, &(unsigned){ 0 }, err);
}

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static void add_whiteout(tree *self, const char *path)
{
    struct node *folder = folder_of(self, path, true, NULL);
    struct node *named = child_of(folder, name_of(path) + strlen(WHITEOUT));

    if (folder && g_str_equal(name_of(path), OPAQUE))
        sift_children(folder, erase_lower, self);
    else if (named)
        erase_lower(NULL, named, self);
}

/* No link can span two layers, so a lower one's file is copied. */
static struct inode *copy_up(const tree *self, const struct inode *lower)
{
    struct inode *inode = inode_new(self, lower->type);

    inode->origin = lower->origin;
    inode->index = lower->index;
    inode->target = g_strdup(lower->target);
    inode->settings = g_strdup(lower->settings);
    return inode;
}

static struct inode *find_linked(tree *self, const char *path, GError **err)
{
    const struct node *node = child_of(folder_of(self, path, false, NULL), name_of(path));

    if (node && node->inode && !is_type(node, AE_IFDIR))
        return node->inode->layer == self->layer ? g_rc_box_acquire(node->inode)
                                                 : copy_up(self, node->inode);
    fail(err, CODE_INVALID_ARGUMENT,
         "it is a hard link to %.200s, which is not an earlier file of the image", path);
    return NULL;
}

static struct inode *inode_of(tree *self, entry *added, size_t index, const char *settings)
{
    struct inode *inode = inode_new(self, archive_entry_filetype(added));

    inode->index = index;
    inode->target = inode->type == AE_IFLNK ? g_strdup(archive_entry_symlink(added) ?: "") : NULL;
    inode->folder = inode->type == AE_IFDIR ? archive_entry_clone(added) : NULL;
    inode->settings = g_strdup(settings);
    return inode;
}

bool tree_add(tree *self, entry *added, size_t index, const char *settings, GError **err)
{
    const char *path = archive_entry_pathname(added);
    const char *linked = archive_entry_hardlink(added);

    if (g_str_has_prefix(name_of(path), WHITEOUT)) {
        add_whiteout(self, path);
        return count_entry(self, err);
    }
    if (strlen(archive_entry_symlink(added) ?: "") >= PATH_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "its target is longer than Linux allows");
    struct inode *inode =
        linked ? find_linked(self, linked, err) : inode_of(self, added, index, settings);
    struct node *folder = inode ? folder_of(self, path, false, err) : NULL;
    struct node *node = folder ? place(self, folder, name_of(path), err) : NULL;

    if (!node) {
        set_inode(&(struct node){ .inode = inode }, NULL);
        return false;
    }
    if (inode->type != AE_IFDIR)
        sift_children(node, erase, self);
    set_inode(node, inode);
    return true;
}

static void visit_children(const struct node *folder, unsigned since, GString *path,
                           tree_visit_fn visit, void *arg)
{
    size_t length = path->len;
    GHashTableIter each;
    const char *name;
    const struct node *node;

    if (!folder->children)
        return;
    g_hash_table_iter_init(&each, folder->children);
    while (g_hash_table_iter_next(&each, (void **)&name, (void **)&node)) {
        if (node->changed < since)
            continue;
        visit(g_string_append(path, name)->str, node->inode, arg);
        if (is_type(node, AE_IFDIR))
            visit_children(node, since, g_string_append_c(path, '/'), visit, arg);
        g_string_truncate(path, length);
    }
}

void tree_visit(const tree *self, bool only_changes, tree_visit_fn visit, void *arg)
{
    g_autoptr(GString) path = g_string_new(NULL);

    visit_children(self->root, only_changes ? self->layer : 0, path, visit, arg);
}
