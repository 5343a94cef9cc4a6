/* The user's repository, through their git. */
#pragma once

#include "api/git/git.h"

typedef struct repo {
    char *top;     /* of this working tree */
    char *store;   /* the .git that all its working trees share */
    char *objects; /* that one's folder of objects */
    char *format;  /* "sha1" or "sha256" */
} repo;

/* The one that holds the current folder. */
repo *repo_find(GError **err);

void repo_free(repo *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(repo, repo_free)

/* Tells it from every other, on any machine, without naming either. */
const char *repo_mark(const repo *self);

/* Waits for the repository's lock of that name. Closing the descriptor releases it. */
int repo_lock(const repo *from, const char *name, GError **err);

/* git_text, by default at the top. Unless it is confined, it may fetch. */
char *git_run(const repo *self, struct git_call *call, GError **err);

#define git_ask(self, err, ...)                                                                    \
    git_run(self, &(struct git_call){ .words = GIT_WORDS(__VA_ARGS__) }, err)

/* For one whose output does not matter. */
bool git_do(const repo *self, struct git_call *call, GError **err);

/* Whether the text has the form of an object's id here. */
bool git_is_id(const repo *self, const char *text);

/* Those of the ids that are commits here, each on a line after `prefix`. NULLs are passed over. */
char *git_keep_present(const repo *self, const char *const *ids, size_t count, const char *prefix,
                       GError **err);

bool git_is_ancestor(const repo *self, const char *older, const char *newer, bool *answer,
                     GError **err);

/* A new folder among the objects, from which files can be renamed into place. */
typedef char scratch;
scratch *scratch_new(const repo *self, GError **err);
void scratch_remove(scratch *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scratch, scratch_remove)
