/* The node group. */
#include "api/cli/base/values.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"

extern const struct command node_drain_command, node_token_command, node_revoke_token_command;

static struct {
    char *dedicate;
    gboolean share, force;
} given;

static const GOptionEntry set_options[] = {
    OPTION_TEXT("dedicate", &given.dedicate, "TENANT",
                "Keep it for this tenant, which then uses only such nodes"),
    OPTION_FLAG("share", &given.share, "Open it to every tenant again"),
    { 0 },
};

static const GOptionEntry remove_options[] = {
    OPTION_FLAG("force", &given.force, "Even if it holds sandboxes, which are then lost"),
    { 0 },
};

static const char *state_of(const PbNode *node)
{
    return cell("%s%s", describe_word(PB_TYPE(NodeState), node->state),
                node->cordoned ? ",cordoned" : "");
}

static void add_node(table *rows, const void *message)
{
    const PbNode *node = message;
    struct shares shares = describe_shares(node->used, node->capacity);

    shares.disk = cell("%s, in disks of up to %s", describe_shares(node->used, NULL).disk,
                       describe_shares(node->capacity, NULL).disk);
    table_add(rows, "Name:", node->name, NULL);
    table_add(rows, "State:", state_of(node), NULL);
    describe_time_row(rows, "Silent since:", node->silent_since);
    table_add(rows, "Address:", or_dash(node->address), NULL);
    table_add(rows, "Version:", or_dash(node->version), NULL);
    table_add(rows, "Accelerator:", or_dash(node->accelerator), NULL);
    table_add(rows, "Dedicated to:", or_dash(node->dedicated_to), NULL);
    describe_pairs(rows, "Labels:", PAIRS_OF(node, labels));
    describe_holdings(rows, shares);
    table_add(rows, "Warm guests:", cell("%u", node->warm_guests), NULL);
    describe_each(rows, "Templates:", node->templates, node->n_templates);
    if (node->unrecorded)
        table_add(rows, "With no record:", describe_sandbox_count(node->unrecorded), NULL);
    describe_each(rows, "Fenced disks:", node->fenced_disks, node->n_fenced_disks);
}

static void add_node_row(table *rows, const void *message)
{
    const PbNode *node = message;
    struct shares shares = describe_shares(node->used, node->capacity);
    g_autofree char *labels = describe_labels(PAIRS_OF(node, labels));

    table_add(rows, node->name, state_of(node), shares.sandboxes, shares.cpus, shares.memory,
              cell("%u", node->warm_guests), or_dash(node->dedicated_to), labels, NULL);
}

static const struct view node_view = { NULL, add_node };
static const struct view node_list_view = { "NAME STATE SANDBOXES CPUS MEMORY WARM TENANT LABELS",
                                            add_node_row };

static bool list(struct invocation *call, GError **err)
{
    return list_print(call->json, METHOD_LIST_NODES, &node_list_view, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List the nodes, with what they hold",
    .usage = "[OPTIONS]",
    .example = "paddock node list",
    .run = list,
};

static bool show(struct invocation *call, GError **err)
{
    PbGetNodeRequest request = PB_INIT(GetNodeRequest);

    return (request.node = command_operand(call, "node", err)) &&
           client_print(call->json, METHOD_GET_NODE, &request, &node_view, err);
}

static const struct command show_command = {
    .name = "show",
    .summary = "Describe one node",
    .usage = "NODE [OPTIONS]",
    .example = "paddock node show node1",
    .takes_operand = true,
    .operand_kind = "NODE",
    .run = show,
};

static bool set(struct invocation *call, GError **err)
{
    PbUpdateNodeRequest request = PB_INIT(UpdateNodeRequest);
    g_autoptr(recipe) wanted = recipe_from_options(err);

    if (!wanted || !(request.node = command_operand(call, "node", err)) ||
        !read_removed_labels(&request.remove_labels, &request.n_remove_labels, err) ||
        !parse_text("--dedicate", given.dedicate, &request.dedicated_to, err))
        return false;
    if (given.dedicate && given.share)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--dedicate and --share are opposites; give one of them");
    if (given.dedicate || given.share)
        request.dedication_case = PB_UPDATE_NODE_REQUEST_DEDICATED_TO;
    PAIRS_LEND(&request, labels, wanted->labels);
    if (!request.dedication_case && !request.n_labels && !request.n_remove_labels)
        return fail(err, CODE_INVALID_ARGUMENT, NOTHING_TO_CHANGE("node set"));
    return client_print(call->json, METHOD_UPDATE_NODE, &request, &node_view, err);
}

static const struct command set_command = {
    .name = "set",
    .summary = "Change a node's labels, or the tenant that it is kept for",
    .usage = "NODE OPTIONS",
    .example = "paddock node set node1 --label disk=fast --dedicate acme",
    .options = { label_options, unlabel_options, set_options },
    .takes_operand = true,
    .operand_kind = "NODE",
    .run = set,
};

static bool change(const struct invocation *call, enum method_id method, const void *request,
                   const char *done, GError **err)
{
    g_autoptr(PbNode) node = client_call_once(method, request, err);

    if (node)
        print_reply(call->json, node, "%s is %s", node->name, done);
    return node != NULL;
}

static bool set_cordoned(const struct invocation *call, bool cordoned, GError **err)
{
    PbUpdateNodeRequest request = PB_INIT(UpdateNodeRequest);

    request.cordon_case = PB_UPDATE_NODE_REQUEST_CORDONED;
    request.cordoned = cordoned;
    return (request.node = command_operand(call, "node", err)) &&
           change(call, METHOD_UPDATE_NODE, &request, cordoned ? "cordoned" : "uncordoned", err);
}

static bool cordon(struct invocation *call, GError **err)
{
    return set_cordoned(call, true, err);
}

static const struct command cordon_command = {
    .name = "cordon",
    .summary = "Place no new sandboxes on a node",
    .usage = "NODE [OPTIONS]",
    .example = "paddock node cordon node1",
    .takes_operand = true,
    .operand_kind = "NODE",
    .run = cordon,
};

static bool uncordon(struct invocation *call, GError **err)
{
    return set_cordoned(call, false, err);
}

static const struct command uncordon_command = {
    .name = "uncordon",
    .summary = "Place sandboxes on it again",
    .usage = "NODE [OPTIONS]",
    .example = "paddock node uncordon node1",
    .takes_operand = true,
    .operand_kind = "NODE",
    .run = uncordon,
};

static bool remove_node(struct invocation *call, GError **err)
{
    PbRemoveNodeRequest request = PB_INIT(RemoveNodeRequest);

    request.force = given.force;
    return (request.node = command_operand(call, "node", err)) &&
           change(call, METHOD_REMOVE_NODE, &request, "removed", err);
}

static const struct command remove_command = {
    .name = "remove",
    .summary = "Shut a node out for good: its certificate no longer works",
    .usage = "NODE [OPTIONS]",
    .example = "paddock node remove node1",
    .options = { remove_options },
    .takes_operand = true,
    .operand_kind = "NODE",
    .run = remove_node,
};

const struct command node_command = {
    .name = "node",
    .summary = "Manage the machines that run sandboxes",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock node list",
    .commands = COMMANDS(&list_command, &show_command, &set_command, &cordon_command,
                         &uncordon_command, &node_drain_command, &remove_command,
                         &node_token_command, &node_revoke_token_command),
};
