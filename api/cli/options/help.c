#include "api/cli/options/help.h"

#include "api/cli/base/print.h"

#define TYPOS_MAX 2
/* A longer list of choices gets a line of its own. */
#define VALUE_WIDTH_MAX 56

void help_show(const struct command *command, const char *path)
{
    g_autofree GOptionEntry *options = command_options(command);
    g_autoptr(table) rows = table_new();

    for (const struct command *const *inner = command->commands; inner && *inner; inner++)
        table_add(rows, "", (*inner)->name, (*inner)->summary, NULL);
    for (const GOptionEntry *option = options; option->long_name; option++) {
        const char *value = option->arg_description;
        bool apart = value && strlen(value) > VALUE_WIDTH_MAX;
        g_autofree char *name =
            g_strconcat("--", option->long_name, " ", apart ? "WORD" : value, NULL);

        table_add(rows, "", name, option->description, NULL);
        if (apart)
            table_add(rows, "", "", value, NULL);
    }
    print_line("%s.", command->summary);
    print_exact("\n");
    print_line("Usage: %s %s", path, command->usage);
    print_exact("\n");
    table_show(rows, print_line);
    print_exact("\n");
    print_line("Example: %s", command->example);
}

char **help_words(const struct command *command)
{
    g_autofree GOptionEntry *options = command_options(command);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (const struct command *const *inner = command->commands; inner && *inner; inner++)
        g_strv_builder_add(words, (*inner)->name);
    for (const GOptionEntry *option = options; option->long_name; option++) {
        g_autofree char *word = g_strconcat("--", option->long_name, NULL);

        g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

/* Whether so many letters added, dropped or changed turn one word into the other. */
static bool within_typos(const char *a, const char *b, int typos)
{
    for (; *a && *a == *b; a++)
        b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)typos;
    return typos > 0 && (within_typos(a + 1, b, typos - 1) || within_typos(a, b + 1, typos - 1) ||
                         within_typos(a + 1, b + 1, typos - 1));
}

bool help_unknown_word(const struct command *command, const char *word, GError **err)
{
    const char *kind = *word == '-' ? "option" : "command";
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    g_auto(GStrv) known = help_words(command);

    for (int typos = 1; typos <= TYPOS_MAX; typos++)
        for (char **near = known; *near; near++)
            if (within_typos(name, *near, typos))
                return fail(err, CODE_INVALID_ARGUMENT, "unknown %s \"%s\" (did you mean \"%s\"?)",
                            kind, word, *near);
    return fail(err, CODE_INVALID_ARGUMENT, "unknown %s \"%s\"", kind, word);
}
