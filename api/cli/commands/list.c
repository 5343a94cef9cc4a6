/* list: the sandboxes, all at once or a page at a time. */
#include "api/cli/base/values.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"

static struct {
    char *state, *node;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("state", &given.state, "STATE",
                "Only those in a state, such as running, paused, stopped or lost"),
    OPTION_TEXT("node", &given.node, "NODE", "Only those on this node"),
    { 0 },
};

static bool list(struct invocation *call, GError **err)
{
    PbListSandboxesRequest request = PB_INIT(ListSandboxesRequest);
    g_autoptr(pairs) labels = read_filter(err);

    if (!labels ||
        !parse_word("--state", given.state, PB_TYPE(SandboxState), &request.state, err) ||
        !parse_text("--node", given.node, &request.node, err))
        return false;
    PAIRS_LEND(&request, labels, labels);
    return list_print_page(call->json, METHOD_LIST_SANDBOXES, &request, &sandbox_list_view, err);
}

const struct command list_command = {
    .name = "list",
    .summary = "List the sandboxes, oldest first",
    .usage = "[OPTIONS]",
    .example = "paddock list --label team=infra --state running",
    .options = { filter_options, options, page_options },
    .run = list,
};
