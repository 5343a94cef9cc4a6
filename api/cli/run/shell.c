/* shell: a detached command on a terminal, and this terminal joined to it. */
#include "api/cli/files/sync.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/processes/processes.h"
#include "api/cli/processes/terminal.h"
#include "api/cli/run/run.h"
#include "api/cli/tools/offer.h"
#include "common/base/process_id.h"

/* Not a login shell, whose profile would replace the PATH. Hardening may bar a bash that exists. */
#define SHELL_LINE "bash --version >/dev/null 2>&1 && exec bash; exec sh"

extern const struct command shell_command;

static gboolean reattach;

static const GOptionEntry options[] = {
    OPTION_FLAG("attach", &reattach, "Go back to the sandbox's latest shell, and start none"),
    { 0 },
};

static char *find_latest(const struct invocation *call, GError **err)
{
    char *sandbox = require_target(call, err);
    g_autoptr(GPtrArray) all = sandbox ? processes_list(sandbox, err) : NULL;

    if (!all)
        return NULL;
    for (unsigned i = all->len; i-- > 0;) {
        const PbProcess *process = all->pdata[i];

        if (process->terminal && !process->ended_at)
            return g_strdup(process->id);
    }
    fail(err, CODE_NOT_FOUND, "no shell is running in %s; leave out --attach to start one",
         sandbox);
    return NULL;
}

static bool join(struct invocation *call, char *id, bool again, GError **err)
{
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbProcess) process = api ? terminal_attach(api, id, again, err) : NULL;

    if (!process)
        return false;
    if (!process->ended_at)
        say("detached; go back with `paddock shell %s`", id);
    say_how_it_ended(process);
    call->status = process->exit_code;
    if (call->json)
        print_message(process);
    return workspace_fetch(api, process->sandbox_id, err);
}

/* NULL if no option that is about a new shell was given. */
static const char *first_idle_option(bool by_id)
{
    for (const GOptionEntry *const *group = shell_command.options; *group; group++) {
        if (*group == options || (*group == name_options && !by_id))
            continue;
        for (const GOptionEntry *option = *group; option->long_name; option++)
            if (option_is_given(option))
                return option->long_name;
    }
    return NULL;
}

static bool join_again(struct invocation *call, bool by_id, GError **err)
{
    const char *idle = first_idle_option(by_id);

    if (idle || call->rest)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "a shell that is running stays as it is; leave out %s--%s",
                    idle ? "" : "the words after ", idle ?: "");
    g_autofree char *id = by_id ? g_strdup(process_operand(call, err)) : find_latest(call, err);

    return id && join(call, id, true, err);
}

static bool shell(struct invocation *call, GError **err)
{
    bool by_id = call->operand && (g_str_has_prefix(call->operand, PROCESS_ID_PREFIX) ||
                                   strpbrk(call->operand, PROCESS_SEPARATORS));
    PbRunRequest request = PB_INIT(RunRequest);
    PbTerminalSize size = terminal_size();
    g_autoptr(PbStarted) started = NULL;

    if (by_id || reattach)
        return join_again(call, by_id, err);
    request.cmd = SHELL_LINE;
    request.detach = true;
    request.terminal = &size;
    bool ok = run_as_asked(call, request, &started, err) &&
              (!started || join(call, started->process, false, err));

    tools_withdraw_given();
    return ok;
}

const struct command shell_command = {
    .name = "shell",
    .summary = "Open a terminal in a sandbox; Ctrl-] d leaves it running",
    .usage = "[--name NAME | ID | --ephemeral] [OPTIONS] [-- ARGV...] | PROCESS",
    .example = "paddock shell --name work",
    .options = { name_options, options, run_options, workspace_options, settings_options,
                 network_options, profile_options, timer_options, label_options, wait_options,
                 explain_options, tool_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .takes_rest = true,
    .run = shell,
};
