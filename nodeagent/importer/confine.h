#pragma once

#include <sys/types.h>

#include "common/base/error.h"

/*
 * Gives up root for good. The process then sees only /usr and, as its working folder, `folder`.
 * Without `online` it has no network. No file grows much past `bytes_max`.
 */
bool confine(const char *folder, uid_t uid, bool online, uint64_t bytes_max, GError **err);
