/* code: the group, and its commands about contexts. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"

extern const struct command code_run_command;

static struct {
    char *context, *language, *workdir, *user;
    char **env;
} given;

static const GOptionEntry context_options[] = {
    OPTION_TEXT("context", &given.context, "ID", "Which context (python)"),
    { 0 },
};

static const GOptionEntry create_options[] = {
    OPTION_TEXT("context", &given.context, "ID", "What to call it (a random id)"),
    OPTION_TEXT("language", &given.language, "python|javascript", "Its language (python)"),
    OPTION_TEXT("workdir", &given.workdir, "DIR", "Where it starts (/workspace)"),
    OPTION_LIST("env", &given.env, "NAME[=VALUE]", "Set a variable in it"),
    OPTION_TEXT("user", &given.user, "USER[:GROUP]", "Run as this name or uid"),
    { 0 },
};

static bool ask(const struct invocation *call, enum method_id method, const void *request,
                GError **err)
{
    g_autoptr(PbCodeContext) reply = client_call_patiently(method, request, err);

    if (reply)
        print_reply(call->json, reply, "%s", reply->id);
    return reply != NULL;
}

static bool create(struct invocation *call, GError **err)
{
    PbCreateContextRequest request = PB_INIT(CreateContextRequest);
    g_autoptr(pairs) env = pairs_of_env("--env", given.env, err);

    if (!env || !(request.sandbox = require_target(call, err)))
        return false;
    PAIRS_LEND(&request, env, env);
    return parse_text("--context", given.context, &request.id, err) &&
           parse_text("--language", given.language, &request.language, err) &&
           parse_text("--workdir", given.workdir, &request.workdir, err) &&
           parse_text("--user", given.user, &request.user, err) &&
           ask(call, METHOD_CREATE_CONTEXT, &request, err);
}

static void add_row(table *rows, const void *message)
{
    const PbCodeContext *row = message;

    table_add(rows, row->id, row->language, row->busy ? "busy" : "idle",
              cell("%u", row->executions), or_dash(row->user), row->workdir, NULL);
}

static bool list(struct invocation *call, GError **err)
{
    static const struct view view = { "ID LANGUAGE STATE CALLS USER WORKDIR", add_row };
    PbListContextsRequest request = PB_INIT(ListContextsRequest);

    if (!(request.sandbox = require_target(call, err)))
        return false;
    g_autoptr(PbListContextsResponse) reply =
        client_call_patiently(METHOD_LIST_CONTEXTS, &request, err);
    if (reply)
        print_many(call->json, &view, reply->contexts, reply->n_contexts);
    return reply != NULL;
}

static bool act(struct invocation *call, enum method_id method, GError **err)
{
    PbContextRequest request = PB_INIT(ContextRequest);

    return (request.sandbox = require_target(call, err)) &&
           parse_text("--context", given.context, &request.context, err) &&
           ask(call, method, &request, err);
}

static bool interrupt(struct invocation *call, GError **err)
{
    return act(call, METHOD_INTERRUPT_CONTEXT, err);
}

static bool restart(struct invocation *call, GError **err)
{
    return act(call, METHOD_RESTART_CONTEXT, err);
}

static bool delete (struct invocation *call, GError **err)
{
    return act(call, METHOD_DELETE_CONTEXT, err);
}

#define CONTEXT_COMMAND(verb, what, more_options, words)                                           \
    &(const struct command)                                                                        \
    {                                                                                              \
        .name = #verb, .summary = (what), .usage = "(--name NAME | ID) [OPTIONS]",                 \
        .example = "paddock code " #verb " --name work" words,                                     \
        .options = { name_options, more_options }, .takes_operand = true,                          \
        .operand_kind = "SANDBOX", .run = (verb)                                                   \
    }

const struct command code_command = {
    .name = "code",
    .summary = "Run Python or JavaScript that keeps its variables between calls",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock code run --name work --cmd 'x = 6 * 7; x'",
    .commands = COMMANDS(
        &code_run_command,
        CONTEXT_COMMAND(create, "Start a further context, and print its id", create_options,
                        " --context web --language javascript"),
        CONTEXT_COMMAND(list, "List a sandbox's contexts", NULL, ""),
        CONTEXT_COMMAND(interrupt, "Stop the code that a context is running", context_options, ""),
        CONTEXT_COMMAND(restart, "End a context's processes, and forget its variables",
                        context_options, ""),
        CONTEXT_COMMAND(delete, "End a context and its processes", context_options,
                        " --context web")),
};
