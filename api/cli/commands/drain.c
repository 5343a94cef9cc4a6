/* node drain: cordons a node, then waits until it is empty. */
#include "api/cli/client.h"
#include "api/cli/describe.h"
#include "api/cli/prompt.h"
#include "api/cli/values.h"

#define POLL_MS 500

static struct {
    gboolean destroy;
    char *timeout;
} given;

static const GOptionEntry options[] = {
    OPTION_FLAG("destroy", &given.destroy, "Destroy its sandboxes with their files, after asking"),
    OPTION_TEXT("timeout", &given.timeout, "TIME",
                "Stop waiting after this, with status 124 (never)"),
    { 0 },
};

static void add_resident(table *rows, const void *message)
{
    const PbResident *resident = message;

    table_add(rows, resident->tenant, resident->sandbox_id, or_dash(resident->name), NULL);
}

static void say_residents(const char *node, const PbDrainNodeResponse *left)
{
    static const struct view view = { "TENANT ID NAME", add_resident };

    say("%s is cordoned, and still holds %s:", node, describe_sandbox_count(left->remaining));
    view_show(&view, left->residents, left->n_residents, say_line);
    if (left->remaining > left->n_residents)
        say_line("and %zu more", left->remaining - left->n_residents);
}

static bool destroy_residents(client *api, PbDrainNodeRequest *request, GError **err)
{
    if (!prompt_confirm(
            cell("destroy the sandboxes on %s at %s", request->node, client_endpoint(api)->url),
            request->node, err))
        return false;
    request->destroy = true;
    g_autoptr(PbDrainNodeResponse) left = client_call_paced(api, METHOD_DRAIN_NODE, request, err);
    return left != NULL;
}

/* Through an outage, the count stays as it was. */
static bool count_residents(client *api, char *name, uint32_t *count, GError **err)
{
    PbGetNodeRequest request = PB_INIT(GetNodeRequest);
    g_autoptr(GError) error = NULL;

    request.node = name;
    g_autoptr(PbNode) node = client_call(api, METHOD_GET_NODE, &request, &error);
    if (!node)
        return client_may_recover(error) || fail_with(err, error);
    *count = node->used ? node->used->sandboxes : 0;
    return node->cordoned ||
           fail(err, CODE_ABORTED,
                "someone has uncordoned %s; drain it again if it should be empty", name);
}

static bool await_empty(client *api, char *name, uint32_t seconds, uint32_t *count, GError **err)
{
    int64_t until = seconds ? now_ms() + (int64_t)seconds * 1000 : NO_DEADLINE;
    uint32_t most = *count;

    while (count_residents(api, name, count, err)) {
        if (!*count || now_ms() >= until)
            return true;
        most = MAX(most, *count);
        say_progress(most - *count, most, "%s left", describe_sandbox_count(*count));
        if (!fiber_sleep(POLL_MS, err))
            break;
    }
    return false;
}

static bool drain(struct invocation *call, GError **err)
{
    PbDrainNodeRequest request = PB_INIT(DrainNodeRequest);
    uint32_t seconds = 0;

    if (!(request.node = command_operand(call, "node", err)) ||
        !parse_duration("--timeout", given.timeout, &seconds, err))
        return false;
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbDrainNodeResponse) left =
        api ? client_call(api, METHOD_DRAIN_NODE, &request, err) : NULL;
    if (!left)
        return false;
    uint32_t count = left->remaining;
    if (count)
        say_residents(request.node, left);
    if (count && !given.destroy)
        say("waiting for them to be destroyed or to expire; --destroy would end them now");
    if ((count && given.destroy && !destroy_residents(api, &request, err)) ||
        !await_empty(api, request.node, seconds, &count, err))
        return false;
    say_progress_end();
    if (count)
        say("%s still holds %s after %s, and stays cordoned", request.node,
            describe_sandbox_count(count), describe_duration(seconds));
    if (call->json)
        print_json(json_pack("{ss sI}", "node", request.node, "remaining", (json_int_t)count));
    else if (!count)
        print_line("%s is drained", request.node);
    call->status = count ? EXIT_TIMEOUT : EXIT_SUCCESS;
    return true;
}

const struct command node_drain_command = {
    .name = "drain",
    .summary = "Cordon a node, list its sandboxes, and wait until they are gone",
    .usage = "NODE [OPTIONS]",
    .example = "paddock node drain node1 --timeout 1h",
    .options = { options, confirm_options },
    .takes_operand = true,
    .operand_kind = "NODE",
    .run = drain,
};
