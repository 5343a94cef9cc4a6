/* The groups of commands for operators. */
#include "api/cli/command.h"

extern const struct command cluster_init_command, cluster_backup_command, cluster_restore_command,
    node_token_command;

static bool name_one(struct invocation *call, GError **err)
{
    return fail(err, CODE_INVALID_ARGUMENT, "name one of the group's commands; --help lists them");
}

const struct command cluster_command = {
    .name = "cluster",
    .summary = "Set up a fleet, back it up and restore it",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock cluster backup monday.backup",
    .run = name_one,
    .commands = (const struct command *const[]){ &cluster_init_command, &cluster_backup_command,
                                                 &cluster_restore_command, NULL },
};

const struct command node_command = {
    .name = "node",
    .summary = "Manage the machines that run sandboxes",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock node token",
    .run = name_one,
    .commands = (const struct command *const[]){ &node_token_command, NULL },
};
