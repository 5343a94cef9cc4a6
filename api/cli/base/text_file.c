#include "api/cli/base/text_file.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/policy/charter.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

char *yaml_file_read(const char *path, size_t most, GError **err)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *saved = g_malloc0(most + 1);
    size_t size = file ? fread(saved, 1, most + 1, file) : 0;

    if (!file || ferror(file)) {
        fail(err, CODE_INVALID_ARGUMENT, "read %s: %s", path, g_strerror(errno));
    } else if (size > most) {
        fail(err, CODE_INVALID_ARGUMENT, "%s is over %zu KiB", path, most >> 10);
    } else if (!g_utf8_validate_len(saved, size, NULL)) {
        fail(err, CODE_INVALID_ARGUMENT, "%s is not UTF-8 text; save it as that", path);
    } else {
        g_auto(GStrv) lines =
            g_strsplit(saved + (g_str_has_prefix(saved, BOM) ? strlen(BOM) : 0), "\r\n", -1);

        return g_strjoinv("\n", lines);
    }
    return NULL;
}

char *policy_file_read(const char *path, GError **err)
{
    g_autofree char *text = yaml_file_read(path, CHARTER_BYTES_MAX, err);
    g_autoptr(charter) checked = text ? charter_read(text, err) : NULL;

    if (text && !checked)
        fail_within(err, "%s: ", path);
    return checked ? g_steal_pointer(&text) : NULL;
}
