#include "api/cli/processes/code.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/text.h"

/* It leaves room in one message for the rest of the request. */
#define CODE_MAX ((size_t)8 << 20)
#define REMEDY "; copy it in with `paddock cp`, and run it there"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* A shell would take what a Windows editor adds for part of its words. */
static char *without_editor_marks(const char *saved)
{
    GString *code = g_string_new(g_str_has_prefix(saved, BOM) ? saved + strlen(BOM) : saved);
    const char *newline = strchr(code->str, '\n');
    size_t kept = 0;

    if (!newline || newline == code->str || newline[-1] != '\r')
        return g_string_free(code, FALSE);
    for (const char *at = code->str; *at; at++)
        if (at[0] != '\r' || at[1] != '\n')
            code->str[kept++] = *at;
    return g_string_free(g_string_truncate(code, kept), FALSE);
}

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
        return without_editor_marks(code);
    return NULL;
}
