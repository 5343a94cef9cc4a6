/* What the commands that move files share: NAME:PATH, progress, and stopping cleanly at a signal.
 */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/workspace/peer.h"

typedef struct remote {
    client *api;
    struct peer peer;
    char *path;
} remote;

/* --user. */
extern const GOptionEntry file_user_options[];

/* As scp has it: a colon with a name, and no slash, before it. */
bool is_remote(const char *word);

/* `word` is NAME:PATH, or NULL if the user gave none. */
bool remote_open(remote *self, const char *word, GError **err);
void remote_clear(remote *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(remote, remote_clear)

/* Fills in the three fields that every file request has. */
#define REMOTE_LEND(request, from)                                                                 \
    ((request)->sandbox = (from)->peer.sandbox, (request)->path = (from)->path,                    \
     (request)->user = (from)->peer.user)

/* Borrows both. It shows its progress on a terminal. */
struct peer peer_of(client *api, char *sandbox);

/* Between these, a signal cancels the fiber, so that no half-written file is left. */
void interruptible_begin(void);

/* Passes `ok` on, unless there was a signal: then the command ends quietly, with its status. */
bool interruptible_end(struct invocation *call, bool ok, GError **err);
