/* The patterns of one ignore file: https://git-scm.com/docs/gitignore */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef GArray patterns;

enum verdict {
    VERDICT_NONE,
    VERDICT_IGNORE,
    VERDICT_KEEP,
};

/* NULL if the text has none. Free them with g_array_unref. */
patterns *patterns_parse(const char *text, size_t size);

/* Of the last pattern that matches. `names` is the path from the file's folder. Accepts NULL. */
enum verdict patterns_judge(const patterns *self, char *const *names, size_t count, bool is_folder);

/* Whether they keep a folder at their top by its very name, and not by a wildcard. */
bool patterns_keep_by_name(const patterns *self, const char *name);
