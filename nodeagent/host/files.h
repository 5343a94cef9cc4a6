/* File chores. They block, so on the loop thread they are for start-up and small folders. */
#pragma once

#include "common/base/method.h"

/* With exactly this mode, whether or not it was there. */
bool folder_make(const char *path, unsigned mode, GError **err);

/* The names in it; none if it cannot be read. */
GStrv folder_list(const char *path);

/* Removes all that matches a glob, folders included, as far as it can. */
void remove_matching(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Of a file or a folder. */
bool path_sync(const char *path, GError **err);

/* To a new file. Holes stay holes. */
bool copy_sparse(const char *from, const char *to, GError **err);

/* A file that holds one protobuf message; free it with pb_free. */
void *message_read(const char *path, const ProtobufCMessageDescriptor *type, GError **err);
