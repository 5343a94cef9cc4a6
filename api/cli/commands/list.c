/* list: the sandboxes, all at once or a page at a time. */
#include "api/cli/describe.h"
#include "api/cli/listing.h"
#include "api/cli/sandbox_options.h"
#include "api/cli/values.h"

static struct {
    char *state, *node, *limit, *page_token;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("state", &given.state, "STATE",
                "Only those running, stopped, unreachable, lost, expired or starting"),
    OPTION_TEXT("node", &given.node, "NODE", "Only those on this node"),
    OPTION_TEXT("limit", &given.limit, "N", "Print at most this many, and a token for the rest"),
    OPTION_TEXT("page-token", &given.page_token, "TOKEN", "Go on from where --limit stopped"),
    { 0 },
};

static void print_page(const GPtrArray *found, char *next)
{
    PbListSandboxesResponse page = PB_INIT(ListSandboxesResponse);

    page.sandboxes = (PbSandbox **)found->pdata;
    page.n_sandboxes = found->len;
    page.next_page_token = next;
    print_message(&page);
}

static bool list(struct invocation *call, GError **err)
{
    PbListSandboxesRequest request = PB_INIT(ListSandboxesRequest);
    g_autoptr(pairs) labels = read_filter(err);
    g_autofree char *next = NULL;
    uint64_t limit = 0;

    if (!labels ||
        !parse_word("--state", given.state, PB_TYPE(SandboxState), &request.state, err) ||
        !parse_text("--node", given.node, &request.node, err) ||
        !parse_count("--limit", given.limit, 1, UINT32_MAX, &limit, err))
        return false;
    PAIRS_LEND(&request, labels, labels);
    request.page_token = given.page_token;
    g_autoptr(GPtrArray) found = list_items(METHOD_LIST_SANDBOXES, &request, limit, &next, err);
    if (!found)
        return false;
    if (call->json && limit)
        print_page(found, next);
    else
        print_many(call->json, &sandbox_list_view, found->pdata, found->len);
    if (*next && !call->json)
        say("there may be more; go on with --page-token %s", next);
    return true;
}

const struct command list_command = {
    .name = "list",
    .summary = "List the sandboxes, oldest first",
    .usage = "[OPTIONS]",
    .example = "paddock list --label team=infra --state running",
    .options = { filter_options, options },
    .run = list,
};
