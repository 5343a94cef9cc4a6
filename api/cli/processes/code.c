#include "api/cli/processes/code.h"

#include <errno.h>
#include <stdio.h>

/* It leaves room in one message for the rest of the request. */
#define CODE_MAX ((size_t)8 << 20)
#define REMEDY "; copy it in with `paddock cp`, and run it there"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

char *code_read(const char *path, GError **err)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *code = g_malloc0(CODE_MAX + 1);
    size_t size = file ? fread(code, 1, CODE_MAX + 1, file) : 0;

    if (!file || ferror(file))
        fail(err, CODE_INVALID_ARGUMENT, "read %s: %s", path, g_strerror(errno));
    else if (size > CODE_MAX)
        fail(err, CODE_INVALID_ARGUMENT, "%s is over %zu MiB" REMEDY, path, CODE_MAX >> 20);
    else if (!g_utf8_validate_len(code, size, NULL))
        fail(err, CODE_INVALID_ARGUMENT, "%s is not UTF-8 text" REMEDY, path);
    else
        return g_steal_pointer(&code);
    return NULL;
}
