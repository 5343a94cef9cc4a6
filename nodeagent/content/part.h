/* Files in a space, each as an index and pieces. A piece that two files have is stored once. */
#pragma once

#include "nodeagent/content/object.h"

/* The name of its index. */
stored_name part_name(const struct space *space, const char *digest);

/* Fails with NOT_FOUND or DATA_LOSS unless its index and every piece are in the store. */
bool part_check(const struct space *space, const char *digest, GError **err);

/* Sends what the store lacks. Fails with DATA_LOSS if the file does not have that SHA-256. */
bool part_put(const struct space *space, const char *digest, int file, GError **err);

/* Into an empty file. Each piece is checked before it is written. */
bool part_get(const struct space *space, const char *digest, int file, GError **err);
