/* fork: independent copies of a sandbox. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"

static struct {
    char *count;
    gboolean partial;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("count", &given.count, "K", "How many copies to make (1)"),
    OPTION_FLAG("partial", &given.partial, "If not all fit, keep those that do, and not none"),
    { 0 },
};

static bool fork_sandbox(struct invocation *call, GError **err)
{
    PbForkSandboxRequest request = PB_INIT(ForkSandboxRequest);
    g_autoptr(recipe) wanted = recipe_from_options(err);
    uint64_t count = 1;

    if (!wanted || !(request.sandbox = require_target(call, err)) ||
        !parse_count("--count", given.count, 1, UINT32_MAX, &count, err))
        return false;
    request.count = count;
    request.partial = given.partial;
    request.timers = &wanted->timers;
    PAIRS_LEND(&request, labels, wanted->labels);
    g_autoptr(PbForkSandboxResponse) reply =
        client_call_patiently(METHOD_FORK_SANDBOX, &request, err);
    if (!reply)
        return false;
    if (*reply->shortfall)
        say("made only %zu of %u copies: %s", reply->n_ids, request.count, reply->shortfall);
    if (call->json)
        print_message(reply);
    for (size_t i = 0; !call->json && i < reply->n_ids; i++)
        print_line("%s", reply->ids[i]);
    return true;
}

const struct command fork_command = {
    .name = "fork",
    .summary = "Copy a sandbox with its processes, and print the copies' ids",
    .usage = "(--name NAME | ID) [--count K] [OPTIONS]",
    .example = "paddock fork --name build --count 8 --label trial=7",
    .options = { name_options, options, label_options, timer_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = fork_sandbox,
};
