/*
 * A local folder that is kept in step with a sandbox's working folder. Which folder goes with which
 * sandbox, and how each file was when it was last synced, is kept in the user's state folder.
 */
#pragma once

#include "api/calls/peer.h"

typedef struct sync_report {
    unsigned sent;
    unsigned fetched;
    unsigned removed_there;
    unsigned removed_here;
    GHashTable *left; /* paths that stay in the sandbox; a folder's ends with a slash */
    GPtrArray *notes; /* what the user must be told, such as conflicts */
} sync_report;

sync_report *sync_report_new(void);
void sync_report_free(sync_report *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sync_report, sync_report_free)

enum sync_flags {
    SYNC_PUSH = 1,      /* after the fetch, which there always is */
    SYNC_RESCAN = 2,    /* the guest looks at every file, and trusts no watch */
    SYNC_NAME_LEFT = 4, /* report all that is left in the sandbox, and not only what is new */
};

typedef struct workspace workspace;

/* The absolute path of a folder that can be a workspace. */
char *workspace_folder(const char *path, GError **err);

/* Whether a sandbox of this id or name may have one. It costs one system call. */
bool workspace_may_exist(const char *sandbox);

/* The id of the sandbox that this folder was last synced with, or NULL. */
char *workspace_last_sandbox(const char *folder);

/* Whether this very sandbox has one. */
bool workspace_exists(const PbSandbox *sandbox);

/*
 * `folder` is from workspace_folder, or NULL for the one that the sandbox has. `created` says that
 * the sandbox holds nothing but its template. That of an ephemeral sandbox is not remembered.
 */
workspace *workspace_open(const PbSandbox *sandbox, const char *folder, bool created);
void workspace_free(workspace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace, workspace_free)

/* Adds to the report, also if it fails. What it had done by then is not done again. */
bool workspace_sync(workspace *self, const struct peer *peer, enum sync_flags flags,
                    sync_report *report, GError **err);

/* For a sandbox that is gone. The folder is not touched. */
void workspace_forget(const char *sandbox_id);
