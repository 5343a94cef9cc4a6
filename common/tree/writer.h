/*
 * Turns a stranger's items into a file or a tree. Nothing lands outside the top or through a link
 * below it, and each file appears whole or not at all. Every call here blocks.
 */
#pragma once

#include "common/tree/path.h"

typedef struct tree_writer tree_writer;

enum tree_trust {
    /* Items remove nothing, keep to the umask, follow no link at the top, and skip any .git. */
    TREE_HOSTILE,
    TREE_TRUSTED,
    TREE_GUARDED, /* trusted, and as UploadFilesRequest.guarded */
};

/* If the path is a folder or ends with a slash, the top is `name` within it. name may be "". */
tree_writer *tree_writer_new(const char *path, const char *name, enum tree_trust trust);

/* Removes a file that is not whole. */
void tree_writer_free(tree_writer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree_writer, tree_writer_free)

const char *tree_writer_top(const tree_writer *self);

/* Items of the type OTHER are skipped. */
bool tree_write(tree_writer *self, PbTreeItem *const *items, size_t count, GError **err);
bool tree_writer_finish(tree_writer *self, GError **err);

/* If it is guarded: of uint64_t, as UploadFilesResponse.stamps. */
const GArray *tree_writer_stamps(const tree_writer *self);
