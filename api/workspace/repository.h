/* What git's choice of files rests on, beside the .gitignore files within a folder. */
#pragma once

#include "common/base/error.h"

struct rule_file {
    char *path;
    unsigned depth; /* of the folder that its patterns start from, below the repository's top */
};

typedef struct repository {
    char *top;          /* NULL if there is no repository */
    char *prefix;       /* from there to the folder */
    char *store;        /* where .git leads, if that is within the folder: the path from there */
    GArray *rule_files; /* of struct rule_file, the weakest first; they need not exist */
    GString *listing;   /* of the tracked files, once it is needed */
    GPtrArray *tracked; /* points into that */
} repository;

/* `folder` is absolute, with no link in it. With `alone`, as if no repository held it. */
repository *repository_find(const char *folder, bool alone);

/* Whether it tracks that file in the folder, or any file below that path. */
bool repository_tracks(repository *self, const char *path, bool is_folder);

void repository_free(repository *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(repository, repository_free)
