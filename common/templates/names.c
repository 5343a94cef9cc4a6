#include "common/templates/names.h"

#include "common/base/marks.h"

const char *const built_in_templates[] = { "agents",  DEFAULT_TEMPLATE, "data",     "go",
                                           "mariadb", "node",           "postgres", "python",
                                           "redis",   "rust",           NULL };

char *error_names_unbuilt(const GError *error)
{
    if (error_code(error) != CODE_FAILED_PRECONDITION || !g_str_has_prefix(error->message, UNBUILT))
        return NULL;
    const char *name = error->message + strlen(UNBUILT);

    return g_strndup(name, strcspn(name, " "));
}
