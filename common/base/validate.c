#include "common/base/validate.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/base/defaults.h"

#define SHOWN_CHARACTERS 64
#define LABELS_MAX 32
#define LABEL_VALUE_MAX 256
#define CPUS_MIN 0.1
#define MEMORY_MIB_MIN 128

bool is_name(const char *text, const char *marks)
{
    size_t length = 0;

    while (g_ascii_isalnum(text[length]) || (text[length] && strchr(marks, text[length])))
        length++;
    return g_ascii_isalnum(*text) && !text[length] && length <= NAME_LENGTH_MAX;
}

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

bool size_check(double cpus, uint32_t memory_mib, uint32_t disk_mib, GError **err)
{
    if (!isfinite(cpus) || (cpus != 0 && cpus < CPUS_MIN))
        return fail(err, CODE_INVALID_ARGUMENT, "cpus: %g is not possible; ask for at least %g",
                    cpus, CPUS_MIN);
    if (memory_mib && memory_mib < MEMORY_MIB_MIN)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "memory: %u MiB is too little; ask for at least %d MiB", memory_mib,
                    MEMORY_MIB_MIN);
    if (disk_mib && disk_mib < DISK_MIB_MIN)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "disk: %u MiB is too little; ask for at least %d MiB", disk_mib, DISK_MIB_MIN);
    return true;
}

static bool is_plain_text(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return false;
    while (*text && !g_unichar_iscntrl(g_utf8_get_char(text)))
        text = g_utf8_next_char(text);
    return !*text;
}

bool label_check(const char *what, const char *key, const char *value, GError **err)
{
    if (!is_name(key, "._-/"))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "%s: \"%.80s\" is not a key; use 1 to %d letters, digits, '.', '_', '-' and "
                    "'/', starting with a letter or digit",
                    what, key, NAME_LENGTH_MAX);
    if (strlen(value) > LABEL_VALUE_MAX || !is_plain_text(value))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "%s: the value of %s must be up to %d bytes of text, with no control "
                    "characters",
                    what, key, LABEL_VALUE_MAX);
    return true;
}

bool label_count_check(const char *what, size_t count, GError **err)
{
    return count <= LABELS_MAX ||
           fail(err, CODE_INVALID_ARGUMENT, "%s: %zu is too many; use up to %d", what, count,
                LABELS_MAX);
}
