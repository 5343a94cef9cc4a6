/* One file in a sandbox, to standard output or from standard input. */
#pragma once

#include "api/cli/files/remote.h"

bool pipe_out(const remote *from, uint64_t offset, uint64_t length, GError **err);

/* A negative mode leaves it to the sandbox. */
bool pipe_in(const remote *to, int mode, bool append, GError **err);
