/*
 * The store that a cluster's programs share, in a folder or an S3 bucket: objects that never
 * change, under keys such as "audit/NAME". An object is there whole and synced, or not at all. It
 * passes through memory, so what is large is put in pieces.
 *
 * Every call blocks, and any thread may make it: from a fiber, use fiber_offload.
 */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

/* Whether a `store` setting is an address, not a folder. */
bool store_is_service(const char *setting);

/* Before any thread starts. If it cannot be opened, each later call fails with the reason. */
void store_open(const char *setting);

/* Before a program gives up root. What root puts in a folder is then that user's too. */
void store_entrust(uid_t uid, gid_t gid);

/* Puts, reads, lists and deletes an object. */
bool store_check(GError **err);

/* An object that is already there is left as it is. */
bool store_put(const char *key, GBytes *value, GError **err);

/* Saves looking first, for a key that is new or whose every value is as good as another. */
bool store_put_new(const char *key, GBytes *value, GError **err);

/* These fail with NOT_FOUND. Whoever reads an object checks it. */
GBytes *store_get(const char *key, size_t most, GError **err);
bool store_size(const char *key, uint64_t *size, GError **err);

/* The next parts of the keys that start with `prefix` and a slash, sorted. */
GStrv store_list(const char *prefix, GError **err);

struct store_object {
    char *name;
    uint64_t size;
    int64_t put_seconds; /* since 1970 */
};

/* The objects just under `prefix`, in no order. Clears away what crashes left there long ago. */
GArray *store_scan(const char *prefix, GError **err);

/* One that is not there is no error. Once it fails, none of its requests is still being sent. */
bool store_delete(const char *key, GError **err);

/* Deletes the objects just under `prefix`, with what crashes have left there, and then the prefix
 * itself if nothing is under it. A put there at the same moment may fail. */
bool store_prune(const char *prefix, GError **err);
