/* The table of commands. A new command, or group of them, is one row here. */
#include "api/cli/base/print.h"
#include "api/cli/harness/capabilities.h"
#include "api/cli/options/command.h"

extern const struct command run_command, shell_command, code_command, ps_command, metrics_command,
    top_command, logs_command, wait_command, cancel_command, signal_command, input_command,
    cp_command, file_command, sync_command, forward_command, batch_command, task_command,
    project_command, services_command, mcp_command, proxy_command, create_command, list_command,
    inspect_command, set_command, destroy_command, pause_command, resume_command, fork_command,
    snapshot_command, events_command, network_command, policy_command, tool_command, login_command,
    logout_command, whoami_command, usage_command, template_command, volume_command, grant_command,
    ca_command, audit_command, tenant_command, key_command, node_command, cluster_command,
    up_command, down_command, env_command, doctor_command, completion_command;

static const struct command *const commands[] = {
    &run_command,
    &shell_command,
    &code_command,
    &ps_command,
    &logs_command,
    &wait_command,
    &cancel_command,
    &signal_command,
    &input_command,
    &cp_command,
    &file_command,
    &sync_command,
    &batch_command,
    &mcp_command,
    &proxy_command,
    &task_command,
    &project_command,
    &services_command,
    &create_command,
    &list_command,
    &inspect_command,
    &metrics_command,
    &top_command,
    &set_command,
    &destroy_command,
    &pause_command,
    &resume_command,
    &fork_command,
    &snapshot_command,
    &forward_command,
    &events_command,
    &network_command,
    &policy_command,
    &tool_command,
    &login_command,
    &logout_command,
    &whoami_command,
    &usage_command,
    &template_command,
    &volume_command,
    &grant_command,
    &ca_command,
    &audit_command,
    &tenant_command,
    &key_command,
    &node_command,
    &cluster_command,
    &up_command,
    &down_command,
    &env_command,
    &doctor_command,
    &completion_command,
    NULL,
};

static gboolean version, capabilities;

static const GOptionEntry options[] = {
    OPTION_FLAG("version", &version, "Print the version"),
    OPTION_FLAG("capabilities", &capabilities, "Print what this build offers, as JSON"),
    { 0 },
};

static bool show_version(struct invocation *call, GError **err)
{
    if (!version && !capabilities)
        return fail(err, CODE_INVALID_ARGUMENT, "no command was given; see `paddock --help`");
    if (capabilities)
        print_json(capabilities_describe());
    else if (call->json)
        print_json(json_pack("{ss}", "version", PADDOCK_VERSION));
    else
        print_line("paddock %s", PADDOCK_VERSION);
    return true;
}

const struct command paddock_command = {
    .name = "paddock",
    .summary = "Run untrusted code in virtual machines",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock run -- python3 -c 'print(6 * 7)'",
    .options = { options },
    .run = show_version,
    .commands = commands,
};
