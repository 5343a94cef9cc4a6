/* What must hold of a command before a sandbox is found or made for it. */
#pragma once

#include "common/base/method.h"

/* The most that one ReadFile gives, and that one Run does in all. */
#define READ_MAX ((size_t)4 << 20)
#define RUN_FILES_MAX 1000

/* These fail with INVALID_ARGUMENT. size may be NULL. */
bool timeout_check(double seconds, GError **err);
bool terminal_check(const char *field, const PbTerminalSize *size, GError **err);

/* Checks it, and fills in the default timeout. Fails with INVALID_ARGUMENT. */
bool command_prepare(PbRunRequest *command, GError **err);
