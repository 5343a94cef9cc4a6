#include "common/base/validate.h"

#include <limits.h>
#include <string.h>

#define SHOWN_CHARACTERS 64

bool env_check(const char *name, const char *value, GError **err)
{
    /* A shell drops any other name without a word. */
    size_t good = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

    if (good == 0 || name[good] || g_ascii_isdigit(*name)) {
        g_autofree char *shown = g_utf8_make_valid(name, (gssize)strnlen(name, SHOWN_CHARACTERS));

        return fail(err, CODE_INVALID_ARGUMENT,
                    "env: \"%s\" is not a variable name; use letters, digits and '_', and do not "
                    "start with a digit",
                    shown);
    }
    if (good + strlen("=") + strlen(value) >= ARGUMENT_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "env: %.*s is over Linux's limit of %zu KiB; pass the value on stdin",
                    SHOWN_CHARACTERS, name, ARGUMENT_MAX >> 10);
    return true;
}

bool workdir_check(const char *path, GError **err)
{
    if (strlen(path) >= PATH_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "workdir: the path is over %d bytes; use a shorter one", PATH_MAX - 1);
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");

        if (length > NAME_MAX)
            return fail(err, CODE_INVALID_ARGUMENT,
                        "workdir: a folder's name is over %d bytes; use a shorter one", NAME_MAX);
        part += length;
    }
    return true;
}
