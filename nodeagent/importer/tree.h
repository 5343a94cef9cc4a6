/*
 * An image's files, as unpacking its layers in order would leave them, without their data. From
 * this comes what each layer must hold for overlayfs to show the same: its entries under their real
 * paths, their folders with the right owners, and a whiteout for each thing that has gone.
 */
#pragma once

#include "nodeagent/importer/members.h"

/* In all layers together. */
#define TREE_ENTRIES_MAX 3000000
/* tar2sqfs searches a folder for each name that it adds. */
#define TREE_FOLDER_MAX 250000

/* What the names of one file share. */
struct inode {
    mode_t type;
    unsigned layer;
    unsigned origin; /* the layer that has its entry: a lower one, if a hard link led there */
    size_t index;    /* of that entry */
    char *target;    /* of a symbolic link */
    entry *folder;   /* a folder's own entry, if it had one */
    char *settings;  /* the text of a file that names package registries */
};

typedef struct tree tree;

tree *tree_new(void);
void tree_free(tree *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree, tree_free)

/* Layers count from 1. */
void tree_begin_layer(tree *self);

/* The entry's paths have no dots in them, and no leading slash. `settings` may be NULL. */
bool tree_add(tree *self, entry *added, size_t index, const char *settings, GError **err);

/* The inode is NULL for what has gone. A folder comes before what is in it. */
typedef void (*tree_visit_fn)(const char *path, const struct inode *inode, void *arg);

/* Visits what the current layer has changed, or everything. */
void tree_visit(const tree *self, bool only_changes, tree_visit_fn visit, void *arg);
