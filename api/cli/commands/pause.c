/* pause and resume. */
#include "api/cli/client/client.h"
#include "api/cli/logins/keeper.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"

static gboolean disk_only;

static const GOptionEntry resume_options[] = {
    OPTION_FLAG("disk-only", &disk_only, "Boot it from its files, and give up its processes"),
    { 0 },
};

static bool ask(const struct invocation *call, enum method_id method, const void *request,
                GError **err)
{
    g_autoptr(PbSandbox) sandbox = client_call_patiently(method, request, err);

    if (sandbox)
        print_reply(call->json, sandbox, "%s", sandbox->id);
    if (sandbox && method == METHOD_RESUME_SANDBOX) {
        say_recovery(sandbox);
        logins_keep(sandbox->settings);
    }
    return sandbox != NULL;
}

static bool pause_sandbox(struct invocation *call, GError **err)
{
    PbPauseSandboxRequest request = PB_INIT(PauseSandboxRequest);

    return (request.sandbox = require_target(call, err)) &&
           ask(call, METHOD_PAUSE_SANDBOX, &request, err);
}

const struct command pause_command = {
    .name = "pause",
    .summary = "Store a sandbox with its processes, and free its CPUs and memory",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock pause --name build",
    .options = { name_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = pause_sandbox,
};

static bool resume(struct invocation *call, GError **err)
{
    PbResumeSandboxRequest request = PB_INIT(ResumeSandboxRequest);

    request.disk_only = disk_only;
    return (request.sandbox = require_target(call, err)) &&
           ask(call, METHOD_RESUME_SANDBOX, &request, err);
}

const struct command resume_command = {
    .name = "resume",
    .summary = "Wake a paused or stopped sandbox, as any use of it does",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock resume --name build",
    .options = { name_options, resume_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = resume,
};
