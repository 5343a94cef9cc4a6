/*
 * Which paths of a workspace are not synced: what git would leave out, unless a .paddockignore says
 * otherwise, and always .git and Paddock's own passing files.
 */
#pragma once

#include "common/base/error.h"
#include "common/tree/git_name.h"

#define GIT_RULES ".gitignore"
#define OWN_RULES ".paddockignore"
#define HISTORY ".git"
#define CONFLICT_SUFFIX ".paddock-conflict"

typedef struct ignore ignore;

/* `folder` is absolute, with no link in it, and open as `root`, which is borrowed. */
ignore *ignore_new(const char *folder, int root);
void ignore_free(ignore *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ignore, ignore_free)

/* What an ignored folder holds is ignored. So is everything, once rules could not be read. */
bool ignore_matches(ignore *self, const char *path, bool is_folder);

/* Whether it is not ignored, or is part of a history that .paddockignore lets go one way. */
bool ignore_sends(ignore *self, const char *path, bool is_folder);

/* Fails if some rules could not be read. */
bool ignore_check(const ignore *self, GError **err);

/*
 * Whether a local file that is ignored now would be sent if this .gitignore had the open file's
 * text, or for -1 none. Either way, rules are read afresh afterwards.
 */
bool ignore_would_reveal(ignore *self, const char *path, int fd);
