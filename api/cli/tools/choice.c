#include "api/cli/tools/choice.h"

#include "api/cli/base/text_file.h"
#include "api/git/git.h"

static struct tool_words given;

const GOptionEntry tool_options[] = {
    OPTION_LIST("host-tool", &given.names, "git|gh|aws",
                "Let it run this command on this machine, within rules"),
    OPTION_TEXT("host-rules", &given.rules, "FILE",
                "Take the host tools and their rules from here"),
    { 0 },
};

const struct tool_words *tool_words_given(void)
{
    return &given;
}

bool tool_words_are_empty(const struct tool_words *words)
{
    return !(words->names && *words->names) && !words->rules;
}

static tool_rules *read_rules(const struct tool_words *words, const char *text,
                              const struct tool_scope *scope, GError **err)
{
    g_autoptr(tool_rules) rules = tool_rules_read(text, scope, err);

    if (!rules) {
        fail_within(err, "%s: ", words->rules);
        return NULL;
    }
    for (char **name = words->names; name && *name; name++)
        if (!tool_rules_find(rules, *name)) {
            fail(
                err, CODE_INVALID_ARGUMENT,
                "there are no rules for the host tool \"%s\" in %s; write some, and give them with "
                "--host-rules FILE",
                *name, words->rules ?: "`paddock tool rules`");
            return NULL;
        }
    return g_steal_pointer(&rules);
}

static char *text_of(const struct tool_words *words, GError **err)
{
    if (words->rules_text)
        return g_strdup(words->rules_text);
    return words->rules ? text_file_read(words->rules, YML_BYTES_MAX, err)
                        : g_strdup(shipped_tool_rules);
}

bool tool_words_check(const struct tool_words *words, GError **err)
{
    g_autofree char *text = text_of(words, err);
    g_autoptr(tool_rules) rules =
        text ? read_rules(words, text, &(struct tool_scope){ 0 }, err) : NULL;

    return rules != NULL;
}

/* NULL if it says nothing, or fails. */
static GStrv lines_from_git(const char *folder, const char *const *words)
{
    g_autofree char *said = git_text(&(struct git_call){ words, folder }, NULL);
    g_autofree char *text = said && *said ? g_utf8_make_valid(said, -1) : NULL;

    return text ? g_strsplit(text, "\n", -1) : NULL;
}

tool_rules *tool_words_read(const struct tool_words *words, const char *folder, const char *branch,
                            GError **err)
{
    g_autofree char *text = text_of(words, err);

    if (!text)
        return NULL;
    g_auto(GStrv) current = !branch && strstr(text, "{branch}")
                                ? lines_from_git(folder, GIT_WORDS("branch", "--show-current"))
                                : NULL;
    g_auto(GStrv) remotes =
        strstr(text, "{remote}") ? lines_from_git(folder, GIT_WORDS("remote")) : NULL;

    return read_rules(words, text, &(struct tool_scope){ current ? *current : branch, remotes },
                      err);
}
