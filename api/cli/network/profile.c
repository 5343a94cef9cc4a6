/* The network profile group. */
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"

static char *joined(char *const *words, size_t count)
{
    GString *text = g_string_new(count ? "" : "-");

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? "," : "", words[i]);
    return g_string_free(text, FALSE);
}

static void add_profile(table *rows, const void *message)
{
    const PbNetworkPolicy *policy = message;
    g_autofree char *allow = joined(policy->allow, policy->n_allow);
    g_autofree char *deny = joined(policy->deny, policy->n_deny);

    table_add(rows, policy->profile, describe_word(PB_TYPE(NetworkMode), policy->mode), allow, deny,
              NULL);
}

static const struct view profile_view = { "NAME NETWORK ALLOW DENY", add_profile };

static bool set(struct invocation *call, GError **err)
{
    g_autoptr(recipe) wanted = recipe_from_options(err);

    return wanted && (wanted->network.profile = command_operand(call, "profile", err)) &&
           client_print(call->json, METHOD_SET_PROFILE, &wanted->network, &profile_view, err);
}

static const struct command set_command = {
    .name = "set",
    .summary = "Save a policy under a name, for new sandboxes",
    .usage = "PROFILE OPTIONS",
    .example = "paddock network profile set ci --allow pypi --allow github",
    .options = { network_options },
    .takes_operand = true,
    .operand_kind = "PROFILE",
    .run = set,
};

static bool list(struct invocation *call, GError **err)
{
    return list_print(call->json, METHOD_LIST_PROFILES, &profile_view, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List the built-in profiles and your tenant's own",
    .usage = "[OPTIONS]",
    .example = "paddock network profile list",
    .run = list,
};

static bool delete_profile(struct invocation *call, GError **err)
{
    PbDeleteProfileRequest request = PB_INIT(DeleteProfileRequest);

    if (!(request.name = command_operand(call, "profile", err)))
        return false;
    g_autoptr(PbDeleteProfileResponse) reply =
        client_call_once(METHOD_DELETE_PROFILE, &request, err);
    if (reply)
        print_reply(call->json, reply, "%s", request.name);
    return reply != NULL;
}

static const struct command delete_command = {
    .name = "delete",
    .summary = "Delete a profile; sandboxes that were made from it keep their policy",
    .usage = "PROFILE [OPTIONS]",
    .example = "paddock network profile delete ci",
    .takes_operand = true,
    .operand_kind = "PROFILE",
    .run = delete_profile,
};

const struct command network_profile_command = {
    .name = "profile",
    .summary = "Keep policies under names, for --profile",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock network profile list",
    .commands = COMMANDS(&set_command, &list_command, &delete_command),
};
