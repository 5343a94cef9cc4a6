/*
 * The folder of a local cluster, PADDOCK_HOME:
 *
 *   client            the API's URL and key, while the cluster is up; the invoking user's
 *   cluster/          root's
 *     plan            what `up` was asked for, and the ports that it chose
 *     run/            NAME.pid for each program
 *     config/ identities/ logs/ etcd/ nodes/ store/    readable by root alone
 *
 * The user may own the home itself and swap what is in it, so root first enters cluster/, checks
 * it, and then names every file relative to it.
 */
#pragma once

#include "common/base/error.h"

#define CLIENT_FILE "client"

/* Absolute. */
const char *home_folder(void);
bool home_is_default(void);

/* How to start the cluster in this home, for messages. */
const char *home_up_hint(void);

/* The absolute path of something in cluster/, for other programs. */
char *home_path(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Runs a program beside this one, with an option and any value. It fails with what that says. */
bool home_program_run(const char *name, const char *option, const char *value, GError **err);

/* Whether a cluster was ever made here, as far as this user can tell. */
bool home_exists(void);

/* Returns at once for root. Anyone else's process is replaced by the same command under sudo. */
bool home_become_root(char **argv, GError **err);

/* Makes cluster/ the current folder. */
bool home_enter(GError **err);

/* The same for root, making what is missing. Keeps other changes out until the process ends. */
bool home_lock(GError **err);

bool home_publish_client(const char *text, uid_t owner, GError **err);
void home_withdraw_client(void);
