/* cluster stranded: what an upgrade of QEMU would cost. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"

static char *tenant;

static const GOptionEntry options[] = {
    OPTION_TEXT("tenant", &tenant, "TENANT", "Name each of this tenant's sandboxes and snapshots"),
    { 0 },
};

static void add_counts(table *rows, const void *message)
{
    const PbStrandedTenant *found = message;

    table_add(rows, found->tenant, cell("%u", found->running), cell("%u", found->paused),
              cell("%u", found->snapshots), NULL);
}

static void add_items(table *rows, const void *message)
{
    const PbStrandedTenant *found = message;

    for (PbStrandedMemory **item = found->items; item < found->items + found->n_items; item++)
        table_add(rows, (*item)->kind, (*item)->name, or_dash((*item)->owner), (*item)->qemu, NULL);
}

static bool stranded(struct invocation *call, GError **err)
{
    static const struct view counts = { "TENANT RUNNING PAUSED SNAPSHOTS", add_counts };
    static const struct view items = { "KIND NAME OWNER QEMU", add_items };
    PbListStrandedRequest request = PB_INIT(ListStrandedRequest);

    if (!(request.qemu = (char *)call->operand))
        return fail(err, CODE_INVALID_ARGUMENT, "give the new version of QEMU, such as 10.1");
    g_autoptr(PbListStrandedResponse) reply =
        parse_text("--tenant", tenant, &request.tenant, err)
            ? client_call_once(METHOD_LIST_STRANDED, &request, err)
            : NULL;

    if (!reply)
        return false;
    if (call->json)
        print_message(reply);
    else if (reply->n_tenants)
        print_many(false, tenant ? &items : &counts, reply->tenants, reply->n_tenants);
    else
        print_line("QEMU %s strands nothing", reply->series);
    return true;
}

const struct command cluster_stranded_command = {
    .name = "stranded",
    .summary = "Say whose saved memory would no longer load under another version of QEMU",
    .usage = "VERSION [OPTIONS]",
    .example = "paddock cluster stranded 10.1 --tenant acme",
    .options = { options },
    .takes_operand = true,
    .run = stranded,
};
