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

/* The "]" that closes it, or NULL. */
static const char *bracket_end(const char *open)
{
    const char *first = open + 1 + (open[1] == '!' || open[1] == '^');

    for (const char *at = first; *at; at++) {
        const char *class_end = g_str_has_prefix(at, "[:") ? strchr(at + 2, ']') : NULL;

        if (*at == ']' && at > first)
            return at;
        if (class_end && class_end[-1] == ':')
            at = class_end;
        else if (*at == '\\' && at[1])
            at++;
    }
    return NULL;
}

/* At each slash outside brackets. NULL if one is never closed: git then matches nothing. */
static char **split(const char *text)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);

    for (const char *at = text, *start = text; at; at = *at ? at + 1 : NULL) {
        bool escaped = *at == '\\' && at[1];

        if (!*at || at[escaped] == '/') {
            g_ptr_array_add(parts, g_strndup(start, at - start));
            start = at + escaped + 1;
        }
        if (*at == '[' && !(at = bracket_end(at)))
            return NULL;
        at += escaped;
    }
    g_ptr_array_add(parts, NULL);
    return (char **)g_ptr_array_free(g_steal_pointer(&parts), FALSE);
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
    if (!*line || !(pattern.parts = split(line + (*line == '/'))))
        return;
    pattern.count = g_strv_length(pattern.parts);
    g_array_append_val(self, pattern);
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

bool patterns_keep_by_name(const patterns *self, const char *name)
{
    for (unsigned i = self ? self->len : 0; i > 0; i--) {
        const struct pattern *pattern = &g_array_index(self, struct pattern, i - 1);

        if (pattern->count == 1 && g_str_equal(*pattern->parts, name))
            return pattern->negated;
    }
    return false;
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
