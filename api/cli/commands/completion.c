/* completion: a bash script, which asks this command for the words that may come next. */
#include "api/cli/describe.h"
#include "api/cli/help.h"
#include "api/cli/listing.h"
#include "common/loop/fiber.h"

#define LOOKUP_MS 1000

static const char script[] =
    "_paddock() {\n"
    "    mapfile -t COMPREPLY < <(\"$1\" completion -- \"${COMP_WORDS[@]:1:COMP_CWORD}\")\n"
    "}\n"
    "complete -o default -F _paddock paddock\n";

static void offer(const char *word, const char *typed)
{
    if (*word && g_str_has_prefix(word, typed))
        print_line("%s", word);
}

static void offer_sandboxes(bool by_name, const char *typed)
{
    g_auto(fiber_scope) limit = fiber_limit(LOOKUP_MS);
    g_autoptr(GPtrArray) all = list_all_sandboxes(NULL);

    for (unsigned i = 0; all && i < all->len; i++) {
        const PbSandbox *sandbox = all->pdata[i];

        offer(by_name ? sandbox->name : sandbox->id, typed);
    }
}

static bool wants_value(const struct command *command, const char *word)
{
    g_autofree GOptionEntry *options = command_options(command);

    for (const GOptionEntry *option = options; option->long_name; option++)
        if (g_str_has_prefix(word, "--") && g_str_equal(word + 2, option->long_name))
            return option->arg != G_OPTION_ARG_NONE;
    return false;
}

/* The last word is the one being typed. */
static void complete(char **words)
{
    const struct command *command = &paddock_command;
    const char *previous = "";

    for (; words[1]; previous = *words++) {
        const struct command *inner = command_find(command, *words);

        if (g_str_equal(*words, "--"))
            return;
        command = inner ? inner : command;
    }
    if (g_str_equal(previous, "--name")) {
        offer_sandboxes(true, *words);
    } else if (command->takes_operand && **words == 's') {
        offer_sandboxes(false, *words);
    } else if (!wants_value(command, previous)) {
        g_auto(GStrv) known = help_words(command);

        for (char **word = known; *word; word++)
            offer(*word, *words);
    }
}

static bool completion(struct invocation *call, GError **err)
{
    if (call->operand && !g_str_equal(call->operand, "bash"))
        return fail(err, CODE_INVALID_ARGUMENT, "there is no completion for \"%s\", only for bash",
                    call->operand);
    if (call->rest && *call->rest)
        complete(call->rest);
    else if (call->json)
        print_json(json_pack("{ss}", "bash", script));
    else
        print_exact(script);
    return true;
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print a script that completes commands, options and names in bash",
    .usage = "[bash]",
    .example = "source <(paddock completion)",
    .takes_operand = true,
    .takes_rest = true,
    .run = completion,
};
