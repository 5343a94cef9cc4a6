#include "api/cli/tools/choice.h"

#include <unistd.h>

#include "api/cli/base/text_file.h"
#include "api/tools/spawn.h"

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
    return words->rules ? yaml_file_read(words->rules, YML_BYTES_MAX, err)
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
static GStrv ask_git(const char *folder, char *command, char *option)
{
    /* Files that a sandbox has synced here may look like a bare repository. */
    char *argv[] = { "git", "-c", "safe.bareRepository=explicit", command, option, NULL };
    g_autoptr(PbToolResult) result = tool_spawn(&(struct spawning){ argv, environ, folder }, NULL);

    if (!result || result->exit_code || !result->stdout.len)
        return NULL;
    g_autofree char *text =
        g_utf8_make_valid((char *)result->stdout.data, (gssize)result->stdout.len);

    return g_strsplit(g_strchomp(text), "\n", -1);
}

tool_rules *tool_words_read(const struct tool_words *words, const char *folder, const char *branch,
                            GError **err)
{
    g_autofree char *text = text_of(words, err);

    if (!text)
        return NULL;
    g_auto(GStrv) current =
        !branch && strstr(text, "{branch}") ? ask_git(folder, "branch", "--show-current") : NULL;
    g_auto(GStrv) remotes = strstr(text, "{remote}") ? ask_git(folder, "remote", NULL) : NULL;

    return read_rules(words, text, &(struct tool_scope){ current ? *current : branch, remotes },
                      err);
}
