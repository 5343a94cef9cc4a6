/* What git's choice of files rests on, beside the .gitignore files within a folder. */
#pragma once

#include "common/base/error.h"

struct rule_file {
    char *path;
    unsigned depth; /* of the folder that its patterns start from, below the repository's top */
};

typedef struct repository {
    char *prefix;        /* from its top to the folder; "" if there is no repository */
    GArray *rule_files;  /* of struct rule_file, the weakest first; they need not exist */
    GHashTable *tracked; /* within the folder: tracked files that a rule names, and their parents */
} repository;

/* `folder` is absolute, with no link in it. With `alone`, as if no repository held it. */
repository *repository_find(const char *folder, bool alone);

void repository_free(repository *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(repository, repository_free)
