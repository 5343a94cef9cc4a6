/* Text files that the user names or keeps. */
#pragma once

#include "common/base/error.h"

const char *without_bom(const char *text);

/* As the same text however an editor saved it: UTF-8, with no BOM and no CRLF. */
char *text_file_read(const char *path, size_t most, GError **err);

/* The same for a policy document, which is checked here too, so that an error names the file. */
char *policy_file_read(const char *path, GError **err);

/* The same for code, which keeps any CRLF unless its first line ends with one. */
char *code_read(const char *path, GError **err);

/* Of a file that the CLI wrote itself. */
bool file_check_version(const char *path, uint64_t found, uint64_t known, GError **err);
