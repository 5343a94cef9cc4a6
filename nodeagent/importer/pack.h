/* A layer as a squashfs image. It streams from tar to tar, so no file is ever made on the host. */
#pragma once

#include "nodeagent/importer/tree.h"

/* Of the tree's current layer, whose data is in `tar`. The file is empty if nothing changed. */
bool pack_layer(const tree *files, int tar, const char *path, GError **err);
