/*
 * An image's manifests, config and layers, from an archive or a registry. Each is a file in the
 * current folder that is named by a hash, so no name in an image is ever used as a path.
 */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "common/base/error.h"

#define DIGEST_PREFIX "sha256:"

typedef struct archive reader;
typedef struct archive_entry entry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reader, archive_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(entry, archive_entry_free)

/* The name in an archive of what has this digest. Fails unless it is "sha256:HEX". */
char *member_of_digest(const char *digest, GError **err);

char *member_path(const char *member);
int member_open(const char *member, GError **err);

/* Fails unless the file has this "sha256:HEX". `what` is for the message. */
bool check_digest(int file, const char *digest, const char *what, GError **err);

/* Reads a tar, or with `raw` one stream of bytes, that may be compressed. */
reader *reader_open(int file, bool raw, GError **err);

/* *next is NULL at the end. */
bool reader_next(reader *self, entry **next, GError **err);

/* Writes the current entry's data to a file, and takes its size from *room. */
bool reader_copy(reader *self, int file, uint64_t *room, GError **err);

bool fail_reading(reader *self, GError **err);
bool fail_too_large(GError **err);

/* Puts each member of a Docker or OCI archive in its file. */
bool members_extract(int archive, uint64_t bytes_max, GError **err);
