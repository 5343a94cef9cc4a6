/* Each path of a workspace as it was when it was last synced, against which both sides are judged.
 */
#pragma once

#include "common/tree/path.h"

#define DIGEST_SIZE 32
#define WORKSPACE_ENTRIES_MAX 1000000

struct content {
    PbFileType type;
    unsigned mode;
    uint8_t digest[DIGEST_SIZE];
};

struct entry {
    PbStanding standing;
    struct content content; /* only its type, unless it is a shared file or link */
    uint64_t local;         /* stamps */
    uint64_t remote;
    unsigned seen;        /* the last pass that found it */
    GHashTable *children; /* by name; NULL unless it is a folder that is not LEFT */
    char name[];
};

typedef struct workspace_index {
    char *folder;
    char *cursor;
    bool fresh; /* for these three, see WorkspaceRecord */
    PbSyncMark mark;
    bool rewound;
    struct entry *top;
    bool changed;
} workspace_index;

workspace_index *index_new(const char *folder, bool fresh);
void index_free(workspace_index *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace_index, index_free)

/* Takes a mark that no state of the sandbox has. */
void index_start_mark(workspace_index *self);

/* NOT_FOUND if there is no such file. */
workspace_index *index_load(const char *file, GError **err);
bool index_save(workspace_index *self, const char *file, GError **err);

/* NULL if there is none. */
struct entry *index_find(const workspace_index *self, const char *path);

/* Replaces what was at the path, with all that it held. NULL if its parent is not a folder. */
struct entry *index_put(workspace_index *self, const char *path, PbFileType type,
                        PbStanding standing);
void index_drop(workspace_index *self, const char *path);
