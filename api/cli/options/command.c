#include "api/cli/options/command.h"

#include "api/cli/base/print.h"
#include "api/cli/client/endpoint.h"
#include "api/cli/options/help.h"

static struct {
    gboolean json;
    gboolean help;
    char *cluster;
} asked;

static const GOptionEntry cluster_options[] = {
    OPTION_TEXT("cluster", &asked.cluster, "CLUSTER", "Use this saved cluster, or \"local\""),
    { 0 },
};

static const GOptionEntry common_options[] = {
    OPTION_FLAG("json", &asked.json, "Print the result as JSON"),
    { "help", 'h', 0, G_OPTION_ARG_NONE, &asked.help, "Show this help", NULL },
    { 0 },
};

const struct command *command_find(const struct command *group, const char *name)
{
    for (const struct command *const *command = group->commands; command && *command; command++)
        if (g_str_equal((*command)->name, name))
            return *command;
    return NULL;
}

static void append_options(GArray *all, const GOptionEntry *options)
{
    for (; options && options->long_name; options++)
        g_array_append_vals(all, options, 1);
}

GOptionEntry *command_options(const struct command *command)
{
    GArray *all = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));

    for (size_t i = 0; i < G_N_ELEMENTS(command->options); i++)
        append_options(all, command->options[i]);
    if (!command->no_cluster)
        append_options(all, cluster_options);
    append_options(all, common_options);
    return (GOptionEntry *)g_array_free(all, FALSE);
}

bool option_is_given(const GOptionEntry *option)
{
    return option->arg == G_OPTION_ARG_NONE ? *(gboolean *)option->arg_data
                                            : *(void **)option->arg_data != NULL;
}

/* Moves the words that name the command to `path`, and the others before "--" to `words`. */
static const struct command *split(struct invocation *call, GString *path, GStrvBuilder *words)
{
    const struct command *command = &paddock_command;

    g_strv_builder_add(words, command->name);
    for (char **word = call->argv + 1; *word && !call->rest; word++) {
        const struct command *inner = command_find(command, *word);

        if (inner) {
            command = inner;
            g_string_append_printf(path, " %s", *word);
        } else if (g_str_equal(*word, "--")) {
            call->rest = word + 1;
        } else if (command->commands && g_str_equal(*word, "help")) {
            asked.help = TRUE;
        } else if (g_str_equal(*word, "--cluster") && word[1]) {
            g_strv_builder_add_many(words, word[0], word[1], NULL);
            word++;
        } else {
            g_strv_builder_add(words, *word);
            if (command->commands && **word != '-')
                break;
        }
    }
    return command;
}

/* Leaves the words that it does not know. */
static bool parse_options(const struct command *command, char ***words, GError **err)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autofree GOptionEntry *options = command_options(command);

    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_ignore_unknown_options(context, TRUE);
    g_option_context_add_main_entries(context, options, NULL);
    return g_option_context_parse_strv(context, words, err);
}

static bool take_operand(const struct command *command, char **words, struct invocation *call,
                         GError **err)
{
    for (char **word = words + 1; *word; word++) {
        /* The -l of `paddock run ls -l` is no mistyped option. */
        bool is_option = **word == '-' && (*word)[1] && !(command->takes_rest && call->operand);

        if (is_option || command->commands)
            return help_unknown_word(command, *word, err);
        if (call->operand ? call->second || !command->takes_second : !command->takes_operand)
            return fail(err, CODE_INVALID_ARGUMENT, "unexpected argument \"%s\"%s", *word,
                        command->takes_rest ? "; put the command after --" : "");
        *(call->operand ? &call->second : &call->operand) = *word;
    }
    if (call->rest && !command->takes_rest)
        return fail(err, CODE_INVALID_ARGUMENT, "unexpected \"--\"");
    return true;
}

bool command_dispatch(char **argv, int *status, GError **err)
{
    g_autoptr(GString) path = g_string_new(paddock_command.name);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) misuse = NULL;
    struct invocation call = { .argv = argv };
    const struct command *command = split(&call, path, builder);
    g_auto(GStrv) words = g_strv_builder_end(builder);

    if (!parse_options(command, &words, &misuse) || !take_operand(command, words, &call, &misuse))
        return fail(err, CODE_INVALID_ARGUMENT, "%c%s; see `%s --help`",
                    g_ascii_tolower(*misuse->message), misuse->message + 1, path->str);
    if (asked.help) {
        help_show(command, path->str);
        return true;
    }
    if (!command->run)
        return fail(err, CODE_INVALID_ARGUMENT, "no command was given; see `%s --help`", path->str);
    endpoint_choose(asked.cluster);
    call.json = asked.json;
    if (!command->run(&call, err))
        return false;
    *status = call.status;
    return true;
}

char *command_operand(const struct invocation *call, const char *what, GError **err)
{
    if (call->operand && *call->operand)
        return (char *)call->operand;
    fail(err, CODE_INVALID_ARGUMENT, "no %s was given; put it after the command", what);
    return NULL;
}
