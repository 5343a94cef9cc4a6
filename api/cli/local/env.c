/* env: the local cluster's address and key, for other clients. */
#include "api/cli/command.h"
#include "api/cli/endpoint.h"
#include "api/cli/print.h"

static void print_export(const char *name, const char *value)
{
    g_autofree char *quoted = g_shell_quote(value);

    print_line("export %s=%s", name, quoted);
}

static bool env(struct invocation *call, GError **err)
{
    g_autoptr(endpoint) local = endpoint_local(err);

    if (!local)
        return false;
    if (call->json) {
        print_json(json_pack("{ss ss}", "PADDOCK_URL", local->url, "PADDOCK_TOKEN", local->token));
        return true;
    }
    print_export("PADDOCK_URL", local->url);
    print_export("PADDOCK_TOKEN", local->token);
    return true;
}

const struct command env_command = {
    .name = "env",
    .summary = "Print export lines with the local cluster's URL and key",
    .usage = "[OPTIONS]",
    .example = "eval \"$(paddock env)\"",
    .no_cluster = true,
    .run = env,
};
