/*
 * Which folders of one tree have changed, and when, by a count that only grows.
 *
 * Each folder has a watch that fires once, and is set again when the folder is next listed. So a
 * busy command pays for one event a folder, and nothing runs between scans. A folder that cannot be
 * watched counts as always changed.
 */
#pragma once

#include <sys/stat.h>

#include "common/base/error.h"

typedef struct followed followed;

/* Call it as root, whose limits on watches then apply. */
followed *followed_new(GError **err);
void followed_free(followed *self);

/*
 * Adds to `paths` each folder that a caller with this cursor must list again. With `audit`, a few
 * more in turn: no watch sees a write through a new hard link from outside, or an old mapping.
 */
void followed_changes(followed *self, const char *cursor, bool audit, GHashTable *paths);
char *followed_cursor(const followed *self);

/* Call before listing a folder. */
void followed_arm(followed *self, const char *path, int fd);

/* And after. True if hard links are new to it, so that any other folder may have changed too. */
bool followed_listed(followed *self, const char *path, size_t entries, bool has_links);

void followed_drop(followed *self, const char *path);

/* Whether it is this very folder that is followed at that path. */
bool followed_has(const followed *self, const char *path, const struct stat *status);
