/* Finding files by paths that a stranger may have chosen. Every call here blocks. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/method.h"
#include "common/base/text.h"

#define TREE_DEPTH_MAX 256

/* As fail_errno, with the code that a caller can act on: "cannot VERB PATH: CAUSE". */
void error_set_file(GError **err, const char *verb, const char *path);
#define fail_file(err, verb, path) (error_set_file(err, verb, path), failed())

/* Follows links, but not those of /proc, which would lend the caller our own descriptors. */
int open_followed(int folder, const char *path, int flags);

/* Follows no link and never leaves the root, which is "". */
int open_beneath(int root, const char *path, int flags);

/* Opens a folder with one of those two, as O_PATH, having made it and its parents if need be. */
int make_folders(int (*opener)(int, const char *, int), int root, const char *path);

/* Where an entry is or would be. The name is "." for the root. */
struct place {
    int folder;
    char *name;
};
typedef struct place place;
#define NO_PLACE ((place){ -1 })

enum place_flags {
    PLACE_FOLLOW = 1, /* a link at the end too, even if it dangles */
    PLACE_MAKE = 2,   /* the folders that lead to it */
};

/* Sets errno on failure. */
bool place_find(place *self, const char *path, enum place_flags flags);
void place_clear(place *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(place, place_clear)

/* Opens the parents of paths beneath one root, keeping the last, as neighbours come together. */
struct parents {
    int root; /* borrowed */
    char *path;
    int fd;
};

/* The descriptor is borrowed until the next call. Sets errno on failure. */
int parents_open(struct parents *self, const char *path, bool make);
void parents_clear(struct parents *self);

/* A path within a tree: names that are not "." or "..", parted by single slashes; or "". */
char *tree_path(const ProtobufCBinaryData *bytes, GError **err);
char *tree_join(const char *folder, const char *name);
char *tree_parent(const char *path);
const char *tree_name(const char *path);

static inline ProtobufCBinaryData bytes_of(const char *text)
{
    return (ProtobufCBinaryData){ strlen(text), (uint8_t *)text };
}

/* The names in a folder, in no order. Sets errno on failure. */
GPtrArray *folder_names(int folder);

/* Sets errno on failure. */
char *link_target(int folder, const char *name);
