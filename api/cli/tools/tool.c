/* tool serve, check and rules. */
#include "api/cli/options/interrupt.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/tools/offer.h"

static bool await_end(void *offer, GError **err)
{
    say("serving host tools; Ctrl-C ends it");
    return tool_offer_await(offer, err);
}

static bool serve(struct invocation *call, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    if (!(request.sandbox = require_target(call, err)))
        return false;
    if (tool_words_are_empty(tool_words_given()))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "no tool was named; give --host-tool or --host-rules");
    g_autoptr(client) api = tool_words_check(tool_words_given(), err) ? client_find(err) : NULL;
    /* By its id from here on: a later sandbox of the same name is not the one that was meant. */
    g_autoptr(PbSandbox) sandbox =
        api ? client_call_paced(api, METHOD_GET_SANDBOX, &request, err) : NULL;
    g_autoptr(tool_offer) offer =
        sandbox ? tools_offer(api, sandbox->id, tool_words_given(), &(struct tool_place){ 0 }, err)
                : NULL;

    return offer && (run_interruptibly(await_end, offer, err) || end_if_interrupted(call, err));
}

static const struct command serve_command = {
    .name = "serve",
    .summary = "Offer host tools to a sandbox, until interrupted",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock tool serve --name work --host-tool gh",
    .options = { name_options, tool_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = serve,
};

static struct tool_words checked;
static char *branch;

static const GOptionEntry check_options[] = {
    OPTION_TEXT("host-rules", &checked.rules, "FILE", "Try these rules, and not the shipped ones"),
    OPTION_TEXT("branch", &branch, "BRANCH", "What {branch} stands for (the one checked out)"),
    { 0 },
};

static void show_permit(bool json, char **argv, const GError *refusal)
{
    g_autofree char *line = argv ? g_strjoinv(" ", argv) : NULL;
    json_t *words = json ? json_array() : NULL;

    for (char **word = argv; json && word && *word; word++)
        json_array_append_new(words, json_string(*word));
    if (json)
        print_json(json_pack("{sbsoss}", "allowed", argv != NULL, "argv", words, "reason",
                             refusal ? refusal->message : ""));
    else
        print_line("%s%s", argv ? "allowed: " : "", argv ? line : refusal->message);
}

static bool check(struct invocation *call, GError **err)
{
    g_autoptr(GError) refusal = NULL;
    bool names_branch;

    if (!call->rest || !*call->rest)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "there is no command to try; put its words after --");
    struct tool_words words = { (char *[]){ call->rest[0], NULL }, checked.rules };
    g_autoptr(tool_rules) rules = tool_words_read(&words, NULL, branch, err);

    if (!rules)
        return false;
    g_auto(GStrv) argv = tool_permit(tool_rules_find(rules, call->rest[0]), call->rest + 1,
                                     g_strv_length(call->rest + 1), &names_branch, &refusal);

    show_permit(call->json, argv, refusal);
    call->status = !argv;
    return true;
}

static const struct command check_command = {
    .name = "check",
    .summary = "Say what the rules would run for a command; the status is 1 if denied",
    .usage = "[OPTIONS] -- ARGV...",
    .example = "paddock tool check -- git push --force",
    .options = { check_options },
    .takes_rest = true,
    .no_cluster = true,
    .run = check,
};

static bool show_rules(struct invocation *call, GError **err)
{
    if (call->json)
        print_json(json_pack("{ss}", "rules", shipped_tool_rules));
    else
        print_exact(shipped_tool_rules);
    return true;
}

static const struct command rules_command = {
    .name = "rules",
    .summary = "Print the shipped rules, as a start for your own",
    .usage = "[OPTIONS]",
    .example = "paddock tool rules > host-rules.yaml",
    .no_cluster = true,
    .run = show_rules,
};

const struct command tool_command = {
    .name = "tool",
    .summary = "Let a sandbox run chosen commands on this machine",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock tool check -- gh pr list",
    .commands = COMMANDS(&serve_command, &check_command, &rules_command),
};
