/* create, inspect, set and destroy. */
#include "api/cli/options/sandbox.h"
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/files/sync.h"
#include "api/cli/templates/making.h"
#include "api/cli/views/describe.h"
#include "common/json/json.h"

static char *idempotency_key;

static const GOptionEntry create_options[] = {
    OPTION_TEXT("idempotency-key", &idempotency_key, "TEXT",
                "The same command again gives the same sandbox"),
    { 0 },
};

/* With --explain, adds the isolation to the JSON, or shows it through `line`. `creation` may be
 * NULL. */
static bool explain(client *api, const PbCreateSandboxRequest *creation, const PbSandbox *sandbox,
                    json_t *json, void (*line)(const char *format, ...), GError **err)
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
    if (creation)
        making_explain(creation, sandbox, isolation);
    if (json) {
        json_object_set_new(json, "isolation", pb_to_json(isolation, JSON_PLAIN));
        return true;
    }
    describe_isolation(rows, isolation);
    table_show(rows, line);
    return true;
}

static bool print_as_json(client *api, const PbCreateSandboxRequest *creation,
                          const PbSandbox *sandbox, GError **err)
{
    g_autoptr(json_t) json = pb_to_json(sandbox, JSON_PLAIN);

    if (!explain(api, creation, sandbox, json, NULL, err))
        return false;
    print_json(json_incref(json));
    return true;
}

static bool create(struct invocation *call, GError **err)
{
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    g_autoptr(recipe) wanted = recipe_from_options(err);

    if (!wanted || !read_target(call, &request.name, err) ||
        !read_wait(&request.wait_seconds, err) ||
        !workspace_read_option(&request.manifests, &request.n_manifests, err) ||
        !parse_text("--idempotency-key", idempotency_key, &request.idempotency_key, err))
        return false;
    RECIPE_LEND(&request, wanted);
    g_autoptr(client) api = client_find(err);
    if (!api)
        return false;
    client_allow_wait(api, request.wait_seconds);
    g_autoptr(PbSandbox) sandbox = making_create(api, &request, err);
    if (!sandbox || !workspace_fill(api, sandbox, !idempotency_key, err))
        return false;
    if (call->json)
        return print_as_json(api, &request, sandbox, err);
    print_line("%s", sandbox->id);
    return explain(api, &request, sandbox, NULL, say_line, err);
}

const struct command create_command = {
    .name = "create",
    .summary = "Create a sandbox and print its id",
    .usage = "[--name NAME] [OPTIONS]",
    .example = "paddock create --name build --memory 2G --env CI=1",
    .options = { name_options, settings_options, network_options, profile_options,
                 environment_options, timer_options, label_options, wait_options, workspace_options,
                 create_options, explain_options },
    .run = create,
};

static bool inspect(struct invocation *call, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    if (!(request.sandbox = require_target(call, err)))
        return false;
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbSandbox) sandbox = api ? client_call(api, METHOD_GET_SANDBOX, &request, err) : NULL;
    if (!sandbox)
        return false;
    if (call->json)
        return print_as_json(api, NULL, sandbox, err);
    print_one(false, &sandbox_view, sandbox);
    if (explain_asked())
        print_exact("\n");
    return explain(api, NULL, sandbox, NULL, print_line, err);
}

const struct command inspect_command = {
    .name = "inspect",
    .summary = "Describe one sandbox",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock inspect --name build --explain",
    .options = { name_options, explain_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = inspect,
};

static bool set(struct invocation *call, GError **err)
{
    PbUpdateSandboxRequest request = PB_INIT(UpdateSandboxRequest);
    g_autoptr(recipe) wanted = recipe_from_options(err);

    if (!wanted || !(request.sandbox = require_target(call, err)) ||
        !read_removed_labels(&request.remove_labels, &request.n_remove_labels, err))
        return false;
    request.timers = &wanted->timers;
    PAIRS_LEND(&request, labels, wanted->labels);
    if (!request.n_labels && !request.n_remove_labels && !wanted->timers.idle_case &&
        !wanted->timers.lifetime_case)
        return fail(err, CODE_INVALID_ARGUMENT, NOTHING_TO_CHANGE("set"));
    g_autoptr(PbSandbox) sandbox = client_call_once(METHOD_UPDATE_SANDBOX, &request, err);
    if (sandbox)
        print_one(call->json, &sandbox_view, sandbox);
    return sandbox != NULL;
}

const struct command set_command = {
    .name = "set",
    .summary = "Change a sandbox's timers or labels",
    .usage = "(--name NAME | ID) OPTIONS",
    .example = "paddock set --name build --idle-timeout 2h --label team=infra",
    .options = { name_options, timer_options, label_options, unlabel_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = set,
};

static bool destroy_labelled(const struct invocation *call, const pairs *labels, GError **err)
{
    PbDestroySandboxesRequest request = PB_INIT(DestroySandboxesRequest);
    g_autoptr(client) api = client_find(err);
    g_autoptr(json_t) ids = json_array();

    PAIRS_LEND(&request, labels, labels);
    for (bool more = true; more;) {
        g_autoptr(PbDestroySandboxesResponse) reply =
            api ? client_call_paced(api, METHOD_DESTROY_SANDBOXES, &request, err) : NULL;

        if (!reply)
            return json_array_size(ids) &&
                   fail_within(
                       err, "after destroying %s: ", describe_sandbox_count(json_array_size(ids)));
        for (size_t i = 0; i < reply->n_ids; i++) {
            workspace_forget(reply->ids[i]);
            json_array_append_new(ids, json_string(reply->ids[i]));
            if (!call->json)
                print_line("%s", reply->ids[i]);
        }
        more = reply->more;
    }
    if (call->json)
        print_json(json_pack("{sO}", "ids", ids));
    else if (!json_array_size(ids))
        say("no sandbox has those labels");
    return true;
}

static bool destroy(struct invocation *call, GError **err)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);
    g_autoptr(pairs) labels = read_filter(err);

    if (!labels || !read_target(call, &request.sandbox, err))
        return false;
    if (labels->len && request.sandbox)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "both --label and \"%s\" say which sandboxes; give one of them",
                    request.sandbox);
    if (labels->len)
        return destroy_labelled(call, labels, err);
    g_autoptr(PbDestroySandboxResponse) reply =
        require_target(call, err) ? client_call_once(METHOD_DESTROY_SANDBOX, &request, err) : NULL;
    if (!reply)
        return false;
    workspace_forget(reply->id);
    print_reply(call->json, reply, "%s", reply->id);
    return true;
}

const struct command destroy_command = {
    .name = "destroy",
    .summary = "End sandboxes, delete their files and print their ids",
    .usage = "(--name NAME | ID | --label KEY=VALUE) [OPTIONS]",
    .example = "paddock destroy --name build",
    .options = { name_options, filter_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = destroy,
};
