/* Where a stranger's file could have git run a program. */
#pragma once

#include <stdbool.h>

/* Whether any name in this path is one that some file system would take for ".git". */
bool is_within_git(const char *path);
