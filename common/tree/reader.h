/* Turns a file or a tree into the parts of a download or an upload. Every call here blocks. */
#pragma once

#include "common/tree/path.h"

/* With its envelope, a part fits one frame of the guest channel. */
#define TREE_PART_BYTES (((size_t)64 << 10) - 64)

typedef struct tree_reader tree_reader;

/* All of what is at the path. Of a file, only `length` bytes from `offset`, unless that is 0. */
tree_reader *tree_reader_new(const char *path, uint64_t offset, uint64_t length, GError **err);

/*
 * Just these entries of a folder, each with a stamp that goes with its content. One that is gone
 * is ABSENT, and one that may not be read is OTHER. The paths are borrowed.
 */
tree_reader *tree_reader_only(const char *folder, const GPtrArray *paths, GError **err);

void tree_reader_free(tree_reader *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree_reader, tree_reader_free)

/* The items are good until the next call, and the caller may change them. */
bool tree_read(tree_reader *self, PbTreePart *part, GError **err);
bool tree_reader_is_done(const tree_reader *self);

/* The bytes of all the files at the path, as far as they can be seen. */
uint64_t tree_measure(const char *path);
