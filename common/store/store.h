/*
 * The store that a cluster's programs share: objects that never change, under keys such as
 * "layers/DIGEST". An object is there whole and synced, or not at all.
 *
 * Every call blocks, and any thread may make it: from a fiber, use fiber_offload.
 */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

/* If the folder cannot be opened, each later call fails with the reason. */
void store_open(const char *folder);

/* Before a program gives up root. What root puts in the store is then that user's too. */
void store_entrust(uid_t uid, gid_t gid);

/* An object that is already there is left as it is. A file is read from its start. */
bool store_put(const char *key, GBytes *value, GError **err);
bool store_put_file(const char *key, int source, GError **err);

/* These fail with NOT_FOUND. Whoever reads an object checks it. */
GBytes *store_get(const char *key, size_t most, GError **err);
bool store_get_file(const char *key, int target, GError **err);
bool store_size(const char *key, uint64_t *size, GError **err);

/* The next parts of the keys that start with `prefix` and a slash, sorted. */
GStrv store_list(const char *prefix, GError **err);

/* One that is not there is no error. */
bool store_delete(const char *key, GError **err);

/* Deletes the objects just under `prefix`, with what crashes have left there, and then the prefix
 * itself if nothing is under it. A put there at the same moment may fail. */
bool store_prune(const char *prefix, GError **err);
