/* node drain: cordons a node, has its sandboxes moved, and waits until it is empty. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/prompt.h"
#include "api/cli/views/describe.h"

#define POLL_MS 500
/* Room may have come free, or a new leader may know nothing of the drain. */
#define ASK_AGAIN_MS 30000

static struct {
    gboolean destroy;
    char *timeout;
} given;

static const GOptionEntry options[] = {
    OPTION_FLAG("destroy", &given.destroy, "Destroy them instead, with their files, after asking"),
    OPTION_TEXT("timeout", &given.timeout, "TIME",
                "Stop waiting after this, with status 124 (never)"),
    { 0 },
};

static void add_resident(table *rows, const void *message)
{
    const PbResident *resident = message;

    table_add(rows, resident->tenant, resident->sandbox_id, or_dash(resident->name),
              or_dash(resident->problem), NULL);
}

static void say_residents(const char *node, const PbDrainNodeResponse *left)
{
    static const struct view view = { "TENANT ID NAME PROBLEM", add_resident };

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
static bool count_residents(client *api, char *name, uint32_t *count, bool *moving, GError **err)
{
    PbGetNodeRequest request = PB_INIT(GetNodeRequest);
    g_autoptr(GError) error = NULL;

    request.node = name;
    g_autoptr(PbNode) node = client_call(api, METHOD_GET_NODE, &request, &error);
    if (!node)
        return error_may_pass(error) || fail_with(err, error);
    *count = MAX(node->used ? node->used->sandboxes : 0, node->moving);
    *moving = node->moving;
    return node->cordoned ||
           fail(err, CODE_ABORTED,
                "someone has uncordoned %s; drain it again if it should be empty", name);
}

/* Has the moves go on, and says why each sandbox that is stuck is, once. */
static void ask_again(client *api, const PbDrainNodeRequest *request, GHashTable *told)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbDrainNodeResponse) left = client_call(api, METHOD_DRAIN_NODE, request, &error);

    for (size_t i = 0; left && i < left->n_residents; i++) {
        const PbResident *one = left->residents[i];

        if (*one->problem && g_hash_table_add(told, g_strdup(one->sandbox_id)))
            say("waiting for %s, which stays for now: %s", one->sandbox_id, one->problem);
    }
}

static bool await_empty(client *api, const PbDrainNodeRequest *request, uint32_t seconds,
                        uint32_t *count, GError **err)
{
    int64_t until = seconds ? now_ms() + (int64_t)seconds * 1000 : NO_DEADLINE;
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint32_t most = *count;
    int64_t ask_ms = 0;
    bool moving = false;

    while (count_residents(api, request->node, count, &moving, err)) {
        if (!*count || now_ms() >= until)
            return true;
        if (moving) {
            ask_ms = 0;
        } else if (!given.destroy && now_ms() >= ask_ms) {
            ask_again(api, request, told);
            ask_ms = now_ms() + ASK_AGAIN_MS;
        }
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
    request.stay = given.destroy;
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbDrainNodeResponse) left =
        api ? client_call(api, METHOD_DRAIN_NODE, &request, err) : NULL;
    if (!left)
        return false;
    uint32_t count = left->remaining;
    if (count)
        say_residents(request.node, left);
    if (count && !given.destroy)
        say("moving those that can be moved, and waiting for the rest to end");
    if ((count && given.destroy && !destroy_residents(api, &request, err)) ||
        !await_empty(api, &request, seconds, &count, err))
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
    .summary = "Cordon a node, and move its sandboxes to others with their processes",
    .usage = "NODE [OPTIONS]",
    .example = "paddock node drain node1 --timeout 1h",
    .options = { options, confirm_options },
    .takes_operand = true,
    .operand_kind = "NODE",
    .run = drain,
};
