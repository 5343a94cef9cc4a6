/* The SyncMarks of a folder, which are kept in an attribute of it. Every call here blocks. */
#pragma once

#include "common/base/method.h"

/* The owner's count, or 0. A file system that keeps no marks gives back the one that is asked. */
uint64_t mark_count(int folder, const PbSyncMark *mark);

/* As UploadFilesRequest.mark. Call it as root, since the folder need not be the user's own. */
bool mark_advance(const char *path, const PbSyncMark *mark, GError **err);
