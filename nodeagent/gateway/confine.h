/* The gateway reads what guests send, so it keeps only what it needs to carry that. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

/*
 * Afterwards it has that uid and no privilege, can read only what anyone may in /etc and /usr, and
 * can write no file, start no program and signal no process. Call it before there is a loop.
 */
bool confine(uid_t uid, GError **err);
