/* What must hold of a command before a sandbox is found or made for it. */
#pragma once

#include "common/base/method.h"

/* Checks it, and fills in the default timeout. Fails with INVALID_ARGUMENT. */
bool command_prepare(PbRunRequest *command, GError **err);
