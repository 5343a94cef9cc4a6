/* The network group, with its set and show. */
#include "api/cli/views/network.h"
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"

extern const struct command network_log_command, network_profile_command;

static void add_network(table *rows, const void *message)
{
    describe_network(rows, message);
}

static const struct view network_view = { NULL, add_network };

static bool set(struct invocation *call, GError **err)
{
    PbSetNetworkRequest request = PB_INIT(SetNetworkRequest);
    g_autoptr(recipe) wanted = recipe_from_options(err);

    if (!wanted || !(request.sandbox = require_target(call, err)))
        return false;
    if (!(request.policy = wanted->settings.network))
        return fail(err, CODE_INVALID_ARGUMENT, NOTHING_TO_CHANGE("network set"));
    return client_print(call->json, METHOD_SET_NETWORK, &request, &network_view, err);
}

static const struct command set_command = {
    .name = "set",
    .summary = "Replace a live sandbox's policy, or with only --deny add to it",
    .usage = "(--name NAME | ID) OPTIONS",
    .example = "paddock network set --name build --allow pypi --allow '*.example.com'",
    .options = { name_options, network_options, profile_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = set,
};

static bool show(struct invocation *call, GError **err)
{
    PbGetNetworkRequest request = PB_INIT(GetNetworkRequest);

    return (request.sandbox = require_target(call, err)) &&
           client_print(call->json, METHOD_GET_NETWORK, &request, &network_view, err);
}

static const struct command show_command = {
    .name = "show",
    .summary = "Say what a sandbox may reach",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock network show --name build",
    .options = { name_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = show,
};

const struct command network_command = {
    .name = "network",
    .summary = "Change and watch what sandboxes may reach",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock network log --name build",
    .commands =
        COMMANDS(&set_command, &show_command, &network_log_command, &network_profile_command),
};
