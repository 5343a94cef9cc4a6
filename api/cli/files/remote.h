/* What the commands that move files share: NAME:PATH, and progress. */
#pragma once

#include "api/calls/peer.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"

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
