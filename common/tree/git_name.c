#include "common/tree/git_name.h"

#include <glib.h>

/* HFS+, and ext4 where it folds case, skip characters that cannot be seen. 0 if it is not UTF-8. */
static gunichar next_seen(const char **at)
{
    for (;;) {
        gunichar c = g_utf8_get_char_validated(*at, -1);

        if (!c || !g_unichar_validate(c))
            return 0;
        *at = g_utf8_next_char(*at);
        if (c < 0x80 || (c != 0xad && !g_unichar_iszerowidth(c)))
            return g_unichar_toupper(c);
    }
}

/* Windows drops trailing dots and spaces, and starts the name of a stream with a colon. */
static bool spells(const char *name, const char *capitals)
{
    gunichar c;

    for (; *capitals; capitals++)
        if (next_seen(&name) != (gunichar)*capitals)
            return false;
    while ((c = next_seen(&name)) == '.' || c == ' ')
        continue;
    return c ? c == '/' || c == '\\' || c == ':' : !*name;
}

bool is_within_git(const char *path)
{
    for (const char *name = path;; name++) {
        if (spells(name, ".GIT") || spells(name, "GIT~1"))
            return true;
        if (!(name = strpbrk(name, "/\\")))
            return false;
    }
}
