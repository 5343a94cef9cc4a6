/* The list of programs that a hardened sandbox may run. */
#pragma once

#include "common/base/error.h"

/*
 * Gives a Landlock ruleset under which only these can be run, or -1. With none, it is the default
 * list. Call it once the writable folders are noexec.
 */
int programs_allow(char *const *names, size_t count, GError **err);
