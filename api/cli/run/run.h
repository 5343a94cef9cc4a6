/* What `shell` takes from `run`. */
#pragma once

#include "api/cli/options/command.h"

extern const GOptionEntry run_options[];

/*
 * Fills in the request from the options, and sends it. Its cmd, if set, is the default. Of a
 * detached command that has started, *detached gets the event that said so.
 */
bool run_as_asked(struct invocation *call, PbRunRequest request, PbStarted **detached,
                  GError **err);
