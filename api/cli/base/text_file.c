#include "api/cli/base/text_file.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/policy/charter.h"

/* It leaves room in one message for the rest of the request. */
#define CODE_MAX ((size_t)8 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

const char *without_bom(const char *text)
{
    return text + (g_str_has_prefix(text, BOM) ? strlen(BOM) : 0);
}

/* It may be a pipe, which has no size to ask for. */
static GString *read_text(const char *path, size_t most, const char *remedy, GError **err)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *saved = g_malloc0(most + 1);
    size_t size = file ? fread(saved, 1, most + 1, file) : 0;
    bool is_large = most >> 20;

    if (!file || ferror(file))
        fail(err, CODE_INVALID_ARGUMENT, "read %s: %s", path, g_strerror(errno));
    else if (size > most)
        fail(err, CODE_INVALID_ARGUMENT, "%s is over %zu %s%s", path, most >> (is_large ? 20 : 10),
             is_large ? "MiB" : "KiB", remedy ?: "");
    else if (!g_utf8_validate_len(saved, size, NULL))
        fail(err, CODE_INVALID_ARGUMENT, "%s is not UTF-8 text%s", path,
             remedy ?: "; save it as that");
    else
        return g_string_new(without_bom(saved));
    return NULL;
}

/* g_string_replace would move the rest of the text at each line. */
static char *free_without_crlf(GString *text)
{
    size_t kept = 0;

    for (const char *at = text->str; *at; at++)
        if (at[0] != '\r' || at[1] != '\n')
            text->str[kept++] = *at;
    return g_string_free(g_string_truncate(text, kept), FALSE);
}

char *text_file_read(const char *path, size_t most, GError **err)
{
    GString *text = read_text(path, most, NULL, err);

    return text ? free_without_crlf(text) : NULL;
}

char *code_read(const char *path, GError **err)
{
    GString *code =
        read_text(path, CODE_MAX, "; copy it in with `paddock cp`, and run it there", err);

    if (!code)
        return NULL;
    const char *newline = strchr(code->str, '\n');
    return newline && newline != code->str && newline[-1] == '\r' ? free_without_crlf(code)
                                                                  : g_string_free(code, FALSE);
}

char *policy_file_read(const char *path, GError **err)
{
    g_autofree char *text = text_file_read(path, CHARTER_BYTES_MAX, err);
    g_autoptr(charter) checked = text ? charter_read(text, err) : NULL;

    if (text && !checked)
        fail_within(err, "%s: ", path);
    return checked ? g_steal_pointer(&text) : NULL;
}

bool file_check_version(const char *path, uint64_t found, uint64_t known, GError **err)
{
    return found == known ||
           fail(err, CODE_FAILED_PRECONDITION,
                "%s was written by another version of Paddock; use that version", path);
}
