/* YAML files that the user names. */
#pragma once

#include "common/base/error.h"

/* As the same text however an editor saved it: UTF-8, with no BOM and no CRLF. */
char *yaml_file_read(const char *path, size_t most, GError **err);

/* The same for a policy document, which is checked here too, so that an error names the file. */
char *policy_file_read(const char *path, GError **err);
