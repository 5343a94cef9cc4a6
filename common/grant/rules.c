/*
 * Servers differ in how they read a path, and a rule must hold whichever way this one does. So a
 * path that has two readings is judged under both, and one that may have more is refused.
 */
#include "common/grant/rules.h"

#define RULE_MAX 256
#define RULE_SEGMENTS_MAX 32
#define PATH_SIZE_MAX 8192
#define PATH_SEGMENTS_MAX 128
#define ANY_DEPTH "**"

#define AMBIGUOUS "the path could be read in more than one way, so the grant's rules refuse it"

/* Some servers drop a final dot or space, and end a segment at ';' or '\'. Some decode twice. */
static bool segment_is_plain(const char *segment, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (g_ascii_iscntrl(segment[i]) || strchr("%;\\?#", segment[i]))
            return false;
    return size && !strchr(". ", segment[size - 1]) && g_utf8_validate_len(segment, size, NULL);
}

/* It starts with a slash, and may end with one. */
static bool path_is_plain(const char *path, unsigned most)
{
    if (*path != '/')
        return false;
    for (size_t size; *path && *++path; path += size)
        if (!most-- || !segment_is_plain(path, size = strcspn(path, "/")))
            return false;
    return true;
}

static char **segments_of(const char *plain)
{
    g_autofree char *inner = g_strdup(plain + 1);

    if (g_str_has_suffix(inner, "/"))
        inner[strlen(inner) - 1] = '\0';
    return g_strsplit(inner, "/", -1);
}

static bool segment_matches(const char *pattern, const char *segment, bool any_case)
{
    int (*compare)(const char *, const char *, size_t) = any_case ? g_ascii_strncasecmp : strncmp;
    const char *star = strchr(pattern, '*');

    if (!star)
        return compare(pattern, segment, RULE_MAX) == 0;
    size_t before = star - pattern, after = strlen(star + 1), size = strlen(segment);
    return size >= before + after && compare(pattern, segment, before) == 0 &&
           compare(star + 1, segment + size - after, after) == 0;
}

static bool path_matches(char **pattern, char **path, bool any_case)
{
    char **after_any = NULL, **taken_to = NULL;

    while (*path || *pattern) {
        if (g_strcmp0(*pattern, ANY_DEPTH) == 0) {
            after_any = ++pattern;
            taken_to = path;
        } else if (*pattern && *path && segment_matches(*pattern, *path, any_case)) {
            pattern++;
            path++;
        } else if (after_any && *taken_to) {
            pattern = after_any;
            path = ++taken_to;
        } else {
            return false;
        }
    }
    return true;
}

static bool method_matches(const char *pattern, const char *method)
{
    return g_str_equal(pattern, "*") || g_str_equal(pattern, method) ||
           (g_str_equal(pattern, "GET") && g_str_equal(method, "HEAD"));
}

static const char *judge_reading(char *const *rules, size_t count, const char *method, char **path)
{
    bool lists_allowed = false;

    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) words = g_strsplit(rules[i], " ", 3);
        g_auto(GStrv) pattern = segments_of(words[2]);
        bool denies = g_str_equal(words[0], "deny");

        if (method_matches(words[1], method) && path_matches(pattern, path, denies))
            return denies ? "a rule of the grant denies this request" : NULL;
        lists_allowed |= !denies;
    }
    return lists_allowed ? "no rule of the grant allows this request" : NULL;
}

const char *rules_judge(char *const *rules, size_t count, const char *method, const char *path)
{
    if (!count)
        return NULL;
    g_autofree char *decoded =
        strlen(path) <= PATH_SIZE_MAX ? g_uri_unescape_string(path, NULL) : NULL;
    if (!decoded || !path_is_plain(decoded, PATH_SEGMENTS_MAX))
        return AMBIGUOUS;
    /* %2F parts two segments for some servers, and not for others. */
    g_auto(GStrv) parted = segments_of(decoded);
    g_auto(GStrv) joined = segments_of(path);

    for (char **segment = joined; *segment; segment++) {
        g_autofree char *encoded = *segment;

        *segment = g_uri_unescape_string(encoded, NULL);
    }
    return judge_reading(rules, count, method, parted)
               ?: judge_reading(rules, count, method, joined);
}

static bool stars_are_placed(const char *pattern)
{
    g_auto(GStrv) segments = segments_of(pattern);

    for (char **each = segments; *each; each++)
        if (strchr(*each, '*') != strrchr(*each, '*') && !g_str_equal(*each, ANY_DEPTH))
            return false;
    return true;
}

static const char *fault_of(const char *verdict, const char *method, const char *pattern)
{
    if (!g_str_equal(verdict, "allow") && !g_str_equal(verdict, "deny"))
        return "start it with allow or deny";
    if (!g_str_equal(method, "*") && method[strspn(method, G_CSET_A_2_Z "-")])
        return "its second word must be one method, or *";
    if (!path_is_plain(pattern, RULE_SEGMENTS_MAX))
        return "its path must start with /, and have up to 32 segments, with no query, "
               "percent-encoding, \"..\" or \"//\"";
    return stars_are_placed(pattern) ? NULL : "a segment may hold one *, or be **";
}

char *rule_canonical(const char *text, GError **err)
{
    g_autofree char *trimmed = g_strstrip(g_utf8_make_valid(text, -1));
    g_auto(GStrv) words = g_regex_split_simple("[ \t]+", trimmed, 0, 0);

    if (strlen(text) > RULE_MAX || g_strv_length(words) != 3) {
        fail(err, CODE_INVALID_ARGUMENT,
             "rule \"%.64s\": write three words in up to %d bytes, such as \"allow GET /v1/**\"",
             text, RULE_MAX);
        return NULL;
    }
    g_autofree char *verdict = g_ascii_strdown(words[0], -1);
    g_autofree char *method = g_ascii_strup(words[1], -1);
    const char *fault =
        g_utf8_validate(text, -1, NULL) ? fault_of(verdict, method, words[2]) : "write it in UTF-8";

    if (!fault)
        return g_strjoin(" ", verdict, method, words[2], NULL);
    fail(err, CODE_INVALID_ARGUMENT, "rule \"%s\": %s", trimmed, fault);
    return NULL;
}
