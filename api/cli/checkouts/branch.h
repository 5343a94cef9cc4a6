/* The branches of the user's repository. */
#pragma once

#include "api/cli/checkouts/repo.h"

#define HEADS "refs/heads/"

/* Its texts last as long as the process. */
struct branch {
    const char *name;   /* without HEADS; NULL for a bare commit */
    const char *commit; /* NULL if there is no such branch */
    const char *tree;   /* the working tree that has it checked out, or NULL */
};

bool branch_find(const repo *from, const char *name, struct branch *out, GError **err);

/* Of any revision, as it is typed. It leaves `tree` unset. */
bool branch_resolve(const repo *from, const char *revision, struct branch *out, GError **err);

/* Only if it is still as it was found, and no working tree has it. A NULL commit deletes it. */
bool branch_move(const repo *from, struct branch *self, const char *commit, const char *why,
                 GError **err);
