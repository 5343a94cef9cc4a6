/* ps: the processes of one sandbox, or of all. */
#include "api/calls/replies.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/processes/processes.h"
#include "api/cli/views/listing.h"

static gboolean all;

static const GOptionEntry options[] = {
    OPTION_FLAG("all", &all, "Also show commands that were not detached and have ended"),
    { 0 },
};

static bool add_processes(client *api, char *sandbox, GPtrArray *into, GError **err)
{
    PbListProcessesRequest request = PB_INIT(ListProcessesRequest);

    request.sandbox = sandbox;
    request.all = all;
    g_autoptr(PbListProcessesResponse) reply =
        client_call_paced(api, METHOD_LIST_PROCESSES, &request, err);
    for (size_t i = 0; reply && i < reply->n_processes; i++)
        g_ptr_array_add(into, pb_copy(reply->processes[i]));
    return reply != NULL;
}

static bool add_every_sandbox(client *api, GPtrArray *into, GError **err)
{
    g_autoptr(GPtrArray) sandboxes = list_all(METHOD_LIST_SANDBOXES, err);

    for (unsigned i = 0; sandboxes && i < sandboxes->len && fiber_check(NULL); i++) {
        const PbSandbox *sandbox = sandboxes->pdata[i];
        g_autoptr(GError) error = NULL;

        if (!sandbox_is_over(sandbox) && !add_processes(api, sandbox->id, into, &error) &&
            error_code(error) != CODE_NOT_FOUND && fiber_check(NULL))
            say("the processes of %s are left out: %s", sandbox->id, error->message);
    }
    return sandboxes != NULL;
}

GPtrArray *processes_list(char *sandbox, GError **err)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(client) api = client_find(err);
    bool ok = api && (sandbox ? add_processes(api, sandbox, found, err)
                              : add_every_sandbox(api, found, err));

    return ok ? g_steal_pointer(&found) : NULL;
}

static bool ps(struct invocation *call, GError **err)
{
    char *sandbox = NULL;
    g_autoptr(GPtrArray) found =
        read_target(call, &sandbox, err) ? processes_list(sandbox, err) : NULL;

    if (found)
        print_many(call->json, &process_view, found->pdata, found->len);
    return found != NULL;
}

const struct command ps_command = {
    .name = "ps",
    .summary = "List the running and the detached commands of one sandbox, or of all",
    .usage = "[--name NAME | ID] [--all]",
    .example = "paddock ps --name work",
    .options = { name_options, options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = ps,
};
