/* down: stops a local cluster and keeps its data. */
#include "api/cli/base/print.h"
#include "api/cli/client/home.h"
#include "api/cli/local/programs.h"
#include "api/cli/options/command.h"

/* One that will not stop does not keep the others running. */
static bool stop_programs(GError **err)
{
    bool stopped = true;

    /* Once the port is free anyone may take it, so the key must no longer be sent there. */
    home_withdraw_client();
    for (unsigned program = PROGRAM_COUNT; program-- > 0;) {
        g_autoptr(GError) error = NULL;

        if (!program_retire(program, &error)) {
            say("%s", error->message);
            stopped = false;
        }
    }
    return stopped || fail(err, CODE_INTERNAL,
                           "part of the cluster is left; mend what is reported above and run "
                           "`paddock down` again");
}

static bool down(struct invocation *call, GError **err)
{
    if (home_exists() &&
        !(home_become_root(call->argv, err) && home_lock(err) && stop_programs(err)))
        return false;
    if (call->json)
        print_json(json_pack("{sb}", "running", false));
    else
        print_line("Paddock is down in %s", home_folder());
    return true;
}

const struct command down_command = {
    .name = "down",
    .summary = "Stop the local cluster, and pause its sandboxes",
    .usage = "[OPTIONS]",
    .example = "sudo paddock down",
    .no_cluster = true,
    .run = down,
};
