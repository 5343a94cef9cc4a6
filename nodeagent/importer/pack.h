/* A layer as a squashfs image. It streams from tar to tar, so no file is ever made on the host. */
#pragma once

#include "nodeagent/importer/tree.h"

/* Gives a new descriptor of that layer's tar, or -1. */
typedef int (*open_tar_fn)(unsigned layer, void *arg, GError **err);

/* Of the tree's current layer. The file is empty if nothing changed. */
bool pack_layer(const tree *files, open_tar_fn open_tar, void *arg, const char *path, GError **err);
