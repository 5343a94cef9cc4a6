/*
 * Parts and saved states: plain in this node's cache, compressed and encrypted in the store. Each
 * call is for a fiber, and may wait. Keys are needed only for what the cache lacks.
 *
 * The cache never drops a part that was kept or fetched in the last few minutes, that has another
 * hard link, or that belongs to a state which is held or being stored.
 */
#pragma once

#include "common/base/method.h"

struct vault_config {
    uint64_t limit_mib;
    uint64_t disk_reserve_mib;
    int64_t recent_seconds; /* the few minutes */
    uint64_t headroom_mib;  /* past the reserve: what is only cached gives way to keep this free */
};

#define VAULT_RECENT_SECONDS 300

/* Before any other call. */
bool vault_open(const struct vault_config *config, GError **err);

/* A new name in the cache's file system, for root alone. What is left there goes at the start. */
char *vault_scratch(void);

/* Fails unless the disk can take that much more and keep its reserve. */
bool vault_make_room(uint64_t size, GError **err);

/* Syncs a finished file, and moves it into the cache. On failure it is deleted. */
PbPart *vault_keep(const char *path, bool shared, GError **err);
PbPart *vault_keep_bytes(GBytes *bytes, GError **err);

/* `path` is a hard link to what was this part. Puts it back if the cache has dropped it. */
bool vault_relink(const PbPart *part, const char *path, GError **err);

/* The path of a checked copy, mode 0444, in a folder for root alone. Fails with DATA_LOSS. */
char *vault_fetch(const PbPart *part, const PbSavedKeys *keys, GError **err);

/* Gives the state's digest. */
char *vault_keep_manifest(const PbSavedManifest *manifest, GError **err);
PbSavedManifest *vault_fetch_manifest(const char *digest, const PbSavedKeys *keys, GError **err);

/*
 * Puts a state in the store, with its parts and its template. A record must name it within the
 * grace period. If the caller gives up, the work goes on and the next call joins it; after a
 * restart, the next call sends only what is still missing.
 */
bool vault_store(const char *digest, const PbSavedKeys *keys, GError **err);

/*
 * Keeps a state in the cache, across restarts, until it is released. To store it is not enough,
 * since that may be for a snapshot which is then deleted. An owner, such as a disk's id, holds one
 * state: the last that it named.
 */
bool vault_hold(const char *owner, const char *digest, GError **err);
void vault_release(const char *owner);
