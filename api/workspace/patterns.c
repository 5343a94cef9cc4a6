#include "api/workspace/patterns.h"

#include <fnmatch.h>

#include "common/base/text.h"

struct pattern {
    char **parts; /* one for each name */
    size_t count;
    bool anchored;
    bool folders_only;
    bool negated;
};

static void pattern_clear(void *arg)
{
    g_strfreev(((struct pattern *)arg)->parts);
}

static void trim_spaces(char *line)
{
    char *end = line;

    for (char *at = line; *at; at++) {
        bool escaped = *at == '\\' && at[1];

        at += escaped;
        if (escaped || *at != ' ')
            end = at + 1;
    }
    *end = '\0';
}

/* fnmatch takes a bracket that is never closed for itself, where git matches nothing. */
static bool is_well_formed(const char *part)
{
    for (const char *at = part; *at; at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (*at == '[') {
            at += at[1] == '!' || at[1] == '^';
            if (!at[1] || !(at = strchr(at + 2, ']')))
                return false;
        }
    }
    return true;
}

static void add_line(patterns *self, char *line)
{
    struct pattern pattern = { .negated = *line == '!' };

    if (*line == '#')
        return;
    line += pattern.negated;
    trim_spaces(line);
    if ((pattern.folders_only = g_str_has_suffix(line, "/")))
        line[strlen(line) - 1] = '\0';
    pattern.anchored = strchr(line, '/') != NULL;
    pattern.parts = g_strsplit(line + (*line == '/'), "/", -1);
    bool good = *pattern.parts != NULL;
    for (char **part = pattern.parts; *part; part++, pattern.count++)
        good &= is_well_formed(*part);
    if (good)
        g_array_append_val(self, pattern);
    else
        pattern_clear(&pattern);
}

patterns *patterns_parse(const char *text, size_t size)
{
    g_autoptr(GArray) self = g_array_new(FALSE, FALSE, sizeof(struct pattern));
    bool has_bom = size >= strlen(BOM) && memcmp(text, BOM, strlen(BOM)) == 0;

    g_array_set_clear_func(self, pattern_clear);
    for (size_t at = has_bom ? strlen(BOM) : 0; at < size;) {
        const char *end = memchr(text + at, '\n', size - at) ?: text + size;
        size_t length = end - (text + at);
        g_autofree char *line = g_strndup(text + at, length - (length && end[-1] == '\r'));

        add_line(self, line);
        at += length + 1;
    }
    return self->len ? g_steal_pointer(&self) : NULL;
}

static bool name_matches(const char *part, const char *name)
{
    /* Most patterns fail at their first letter. */
    return (*part == *name || strchr("*?[\\", *part)) && fnmatch(part, name, 0) == 0;
}

static bool spans_folders(const char *part)
{
    return part[0] == '*' && part[1] == '*' && !part[strspn(part, "*")];
}

/* Only the latest "**" is ever tried again, so no pattern takes exponential time. */
static bool path_matches(const struct pattern *pattern, char *const *names, size_t count)
{
    size_t part = 0;
    size_t retry_part = 0;
    size_t retry_name = 0;

    for (size_t name = 0; name < count;) {
        if (part < pattern->count && spans_folders(pattern->parts[part])) {
            if (++part == pattern->count)
                return true;
            retry_part = part;
            retry_name = name;
        } else if (part < pattern->count && name_matches(pattern->parts[part], names[name])) {
            part++;
            name++;
        } else if (retry_part) {
            part = retry_part;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return part == pattern->count;
}

enum verdict patterns_judge(const patterns *self, char *const *names, size_t count, bool is_folder)
{
    for (unsigned i = self ? self->len : 0; i > 0; i--) {
        const struct pattern *pattern = &g_array_index(self, struct pattern, i - 1);

        if ((is_folder || !pattern->folders_only) &&
            (pattern->anchored ? path_matches(pattern, names, count)
                               : name_matches(*pattern->parts, names[count - 1])))
            return pattern->negated ? VERDICT_KEEP : VERDICT_IGNORE;
    }
    return VERDICT_NONE;
}
