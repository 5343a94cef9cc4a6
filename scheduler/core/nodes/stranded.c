/* Whose memory another version of QEMU could not load. */
#include "common/base/machine_kind.h"
#include "common/base/text.h"
#include "scheduler/core/document.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/tenants/tenant.h"

#define ITEMS_MAX 10000

struct tally {
    const char *series;
    GPtrArray *items; /* NULL unless they are wanted */
};

/* Gives how many that adds. */
static unsigned count(const struct tally *self, const PbMachineKind *machine, const char *kind,
                      const char *name, const char *owner)
{
    PbStrandedMemory item = PB_INIT(StrandedMemory);

    if (!machine || g_str_equal(machine->qemu, self->series))
        return 0;
    item.kind = (char *)kind;
    item.name = (char *)name;
    item.owner = (char *)owner;
    item.qemu = machine->qemu;
    if (self->items && self->items->len < ITEMS_MAX)
        g_ptr_array_add(self->items, pb_copy(&item));
    return 1;
}

static const PbMachineKind *machine_of(const struct sandbox *sandbox)
{
    const PbRegisterRequest *facts = sandbox->node->record->facts;

    if (sandbox_is_parked(sandbox))
        return sandbox->rest->state->machine;
    if (!facts || sandbox->let_go || sandbox->state == PB_SANDBOX_STATE_STOPPED ||
        sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL)
        return NULL;
    return facts->machine;
}

/* NULL if it has none. */
static PbStrandedTenant *look_over(const core *c, const struct tenant *tenant, const char *series,
                                   bool by_name)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) snapshots =
        documents_list(c, tenant->name, PB_DOCUMENT_SNAPSHOT, "", SIZE_MAX);
    struct tally tally = { series, by_name ? items : NULL };
    PbStrandedTenant found = PB_INIT(StrandedTenant);

    for (GTreeNode *each = g_tree_node_first(tenant->by_age); each; each = g_tree_node_next(each)) {
        const struct sandbox *sandbox = g_tree_node_key(each);
        bool paused = sandbox->state == PB_SANDBOX_STATE_PAUSED;

        *(paused ? &found.paused : &found.running) +=
            count(&tally, machine_of(sandbox), paused ? "paused" : "running",
                  sandbox_label(sandbox), sandbox->owner);
    }
    for (unsigned i = 0; i < snapshots->len; i++) {
        const PbDocument *document = snapshots->pdata[i];
        const PbSnapshotRecord *snapshot = document->snapshot;

        if (!snapshot->disk_only)
            found.snapshots += count(&tally, snapshot->state->machine, "snapshot", document->name,
                                     snapshot->owner);
    }
    found.tenant = tenant->name;
    LIST_LEND(&found, items, items);
    return found.running || found.paused || found.snapshots ? pb_copy(&found) : NULL;
}

bool handle_list_stranded(core *c, call *from, const PbListStrandedRequest *request, GError **err)
{
    g_autofree char *series = qemu_series_of(request->qemu, err);
    g_autoptr(GPtrArray) tenants = g_ptr_array_new_with_free_func(pb_free);
    PbListStrandedResponse reply = PB_INIT(ListStrandedResponse);
    bool by_name = *request->tenant;
    unsigned total;

    if (!series || (by_name && !tenant_named(c, from, request->tenant, err)))
        return false;
    if (fleet_is_gathering(c))
        return call_wait(&c->later, from);
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(c->tenants, &total);

    qsort(names, total, sizeof *names, compare_names);
    for (char **name = names; *name; name++) {
        PbStrandedTenant *found =
            !by_name || g_str_equal(*name, request->tenant)
                ? look_over(c, g_hash_table_lookup(c->tenants, *name), series, by_name)
                : NULL;

        if (found)
            g_ptr_array_add(tenants, found);
    }
    reply.series = series;
    LIST_LEND(&reply, tenants, tenants);
    return call_reply(c, from, &reply);
}
