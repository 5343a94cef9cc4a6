/* create, list, inspect and destroy. */
#include "api/cli/client.h"
#include "api/cli/describe.h"
#include "api/cli/listing.h"
#include "api/cli/sandbox_options.h"
#include "common/json/json.h"

static struct {
    char **env;
    char *workdir;
} given;

static const GOptionEntry create_options[] = {
    OPTION_LIST("env", &given.env, "NAME[=VALUE]", "Set a variable for all its commands"),
    OPTION_TEXT("workdir", &given.workdir, "DIR", "Where its commands start (/workspace)"),
    { 0 },
};

/* With --explain, adds the isolation to the JSON, or shows it through `line`. */
static bool explain(client *api, const PbSandbox *sandbox, json_t *json,
                    void (*line)(const char *format, ...), GError **err)
{
    PbExplainSandboxRequest request = PB_INIT(ExplainSandboxRequest);
    g_autoptr(table) rows = table_new();

    if (!explain_asked())
        return true;
    request.sandbox = sandbox->id;
    g_autoptr(PbIsolation) isolation = client_call(api, METHOD_EXPLAIN_SANDBOX, &request, err);
    if (!isolation)
        return fail_within(err,
                           "sandbox %s exists, but its node did not explain it: ", sandbox->id);
    if (json) {
        json_object_set_new(json, "isolation", pb_to_json(isolation, JSON_PLAIN));
        return true;
    }
    describe_isolation(rows, isolation);
    table_show(rows, line);
    return true;
}

static bool print_as_json(client *api, const PbSandbox *sandbox, GError **err)
{
    g_autoptr(json_t) json = pb_to_json(sandbox, JSON_PLAIN);

    if (!explain(api, sandbox, json, NULL, err))
        return false;
    print_json(json_incref(json));
    return true;
}

static bool create(struct invocation *call, GError **err)
{
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    PbSettings settings = PB_INIT(Settings);
    g_autoptr(GPtrArray) env = read_env(given.env, PB_TYPE(SettingsEnvEntry), err);

    if (!env || !read_target(call, &request.name, err) || !read_settings(&settings, err))
        return false;
    settings.env = (PbSettingsEnvEntry **)env->pdata;
    settings.n_env = env->len;
    settings.workdir = given.workdir;
    request.settings = &settings;
    g_autoptr(client) api = client_new(endpoint_find(err), err);
    g_autoptr(PbSandbox) sandbox =
        api ? client_call(api, METHOD_CREATE_SANDBOX, &request, err) : NULL;
    if (!sandbox)
        return false;
    if (call->json)
        return print_as_json(api, sandbox, err);
    print_line("%s", sandbox->id);
    return explain(api, sandbox, NULL, say_line, err);
}

const struct command create_command = {
    .name = "create",
    .summary = "Create a sandbox and print its id",
    .usage = "[--name NAME] [OPTIONS]",
    .example = "paddock create --name build --memory 2G --env CI=1",
    .options = { name_options, settings_options, create_options, explain_options },
    .run = create,
};

static bool list(struct invocation *call, GError **err)
{
    g_autoptr(GPtrArray) all = list_all_sandboxes(err);
    g_autoptr(table) rows = table_new();

    if (!all)
        return false;
    if (call->json) {
        json_t *array = json_array();

        for (unsigned i = 0; i < all->len; i++)
            json_array_append_new(array, pb_to_json(all->pdata[i], JSON_PLAIN));
        print_json(array);
        return true;
    }
    describe_list_heading(rows);
    for (unsigned i = 0; i < all->len; i++)
        describe_list_row(rows, all->pdata[i]);
    table_show(rows, print_line);
    return true;
}

const struct command list_command = {
    .name = "list",
    .summary = "List the sandboxes, oldest first",
    .usage = "[OPTIONS]",
    .example = "paddock list --json",
    .run = list,
};

static bool inspect(struct invocation *call, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    g_autoptr(table) rows = table_new();

    if (!(request.sandbox = require_target(call, err)))
        return false;
    g_autoptr(client) api = client_new(endpoint_find(err), err);
    g_autoptr(PbSandbox) sandbox = api ? client_call(api, METHOD_GET_SANDBOX, &request, err) : NULL;
    if (!sandbox)
        return false;
    if (call->json)
        return print_as_json(api, sandbox, err);
    describe_sandbox(rows, sandbox);
    table_show(rows, print_line);
    if (explain_asked())
        print_exact("\n");
    return explain(api, sandbox, NULL, print_line, err);
}

const struct command inspect_command = {
    .name = "inspect",
    .summary = "Describe one sandbox",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock inspect --name build --explain",
    .options = { name_options, explain_options },
    .takes_operand = true,
    .run = inspect,
};

static bool destroy(struct invocation *call, GError **err)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);

    if (!(request.sandbox = require_target(call, err)))
        return false;
    g_autoptr(client) api = client_new(endpoint_find(err), err);
    g_autoptr(PbDestroySandboxResponse) reply =
        api ? client_call(api, METHOD_DESTROY_SANDBOX, &request, err) : NULL;
    if (!reply)
        return false;
    if (call->json)
        print_message(reply);
    else
        print_line("%s", reply->id);
    return true;
}

const struct command destroy_command = {
    .name = "destroy",
    .summary = "End a sandbox, delete its files and print its id",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock destroy --name build",
    .options = { name_options },
    .takes_operand = true,
    .run = destroy,
};
