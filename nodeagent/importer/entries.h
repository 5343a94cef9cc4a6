/* The entries of a layer's tar, cut down to what a guest should see. */
#pragma once

#include "nodeagent/importer/members.h"

typedef struct archive writer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(writer, archive_write_free)

/* A copy with plain paths. NULL for the root, and for a type that no file system has. */
entry *entry_clean(entry *given);

/* Whether apt or npm would find its registries there. */
bool entry_is_settings(entry *clean);

/* Whether it holds the defaults of the image's npm. */
bool entry_is_npm_table(entry *clean);

/* Writes a tar to the descriptor, which stays open. */
writer *writer_open(int file, bool compressed);
