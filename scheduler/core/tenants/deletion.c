#include "scheduler/core/tenants/deletion.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/record.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/events.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/queue.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/view.h"
#include "scheduler/core/store/ledger.h"
#include "scheduler/core/store/sweep.h"
#include "scheduler/core/tenants/key.h"
#include "scheduler/core/tenants/tenant.h"
#include "scheduler/core/tenants/usage.h"

/* How many of its sandboxes are being ended at once. */
#define SWEEP_MAX 2000

static void sweep(core *c, struct tenant *tenant)
{
    GTreeNode *next = g_tree_node_first(tenant->by_age);

    while (tenant->keys->len) {
        const PbKeyRecord *key = tenant->keys->pdata[0];

        forget_when_stored(c, FORGET_KEY, key->id);
        erase_key(c, key);
    }
    for (int i = 0; next && i < SWEEP_MAX; i++, next = g_tree_node_next(next))
        if (!sandbox_is_ending(g_tree_node_key(next)))
            lifecycle_end(c, g_tree_node_key(next), g_queue_peek_head(&tenant->deleters));
}

static void share_its_nodes(core *c, const struct tenant *tenant)
{
    for (unsigned i = 0; i < c->node_list->len; i++) {
        PbNodeRecord record = *((const struct node *)c->node_list->pdata[i])->record;

        if (g_str_equal(record.dedicated_to, tenant->name)) {
            record.dedicated_to = "";
            store_node(c, &record);
        }
    }
}

static void finish(core *c, struct tenant *tenant)
{
    GQueue deleters = tenant->deleters;

    note(c, "tenant %s is deleted", tenant->name);
    g_queue_init(&tenant->deleters);
    queue_dismiss(c, tenant);
    events_clear(c, tenant);
    usage_close(c, tenant);
    share_its_nodes(c, tenant);
    erase_tenant(c, tenant);
    sweep_soon(c);
    for (const GList *each = deleters.head; each; each = each->next)
        write_record(c, NULL, NULL, (struct write){ .call = each->data });
    calls_release(c, &deleters);
}

void deletion_tick(core *c)
{
    for (unsigned left = c->deleting.length; left; left--) {
        struct tenant *tenant = g_queue_pop_head(&c->deleting);

        sweep(c, tenant);
        if (g_tree_nnodes(tenant->by_age))
            g_queue_push_tail(&c->deleting, tenant);
        else
            finish(c, tenant);
    }
}

void deletion_resume(core *c)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, c->tenants);
    for (struct tenant *tenant; g_hash_table_iter_next(&each, NULL, (void **)&tenant);)
        if (tenant->record->deleting)
            g_queue_push_tail(&c->deleting, tenant);
}

void deletion_stalled(core *c)
{
    for (const GList *each = c->deleting.head; each; each = each->next)
        calls_fail(c, &((struct tenant *)each->data)->deleters, c->stall);
}

static void promise_inventory(const core *c, call *to, const struct tenant *tenant, bool deleted)
{
    PbDeleteTenantResponse reply = PB_INIT(DeleteTenantResponse);
    PbHoldings holdings = holdings_of(tenant->holdings);
    g_autoptr(GPtrArray) keys = keys_describe(tenant);
    g_auto(page) sandboxes = page_begin(0);

    for (GTreeNode *next = g_tree_node_first(tenant->by_age); next && !page_is_full(&sandboxes);
         next = g_tree_node_next(next))
        page_add(&sandboxes, sandbox_copy(g_tree_node_key(next)));
    reply.holdings = &holdings;
    LIST_LEND(&reply, sandboxes, sandboxes.items);
    LIST_LEND(&reply, keys, keys);
    reply.deleted = deleted;
    reply.stored_bytes = stored_bytes(c, tenant->name);
    call_promise(to, &reply);
}

static void begin(core *c, struct tenant *tenant)
{
    PbTenantRecord record = *tenant->record;

    record.deleting = true;
    store_tenant(c, &record);
    g_queue_push_tail(&c->deleting, tenant);
    queue_dismiss(c, tenant);
    sweep(c, tenant);
}

bool handle_delete_tenant(core *c, call *from, const PbDeleteTenantRequest *request, GError **err)
{
    bool repeated = request->confirm && from->retried;
    struct tenant *tenant = tenant_named(c, from, request->tenant, repeated ? NULL : err);
    PbDeleteTenantResponse gone = PB_INIT(DeleteTenantResponse);

    gone.deleted = true;
    if (repeated && (!tenant || call_precedes(c, from, tenant->record->created_us)))
        return check_store(c, err) && reply_when_stored(c, from, &gone);
    if (!tenant || !check_operator_remains(c, NULL, tenant, err) ||
        (request->confirm && !check_store(c, err)))
        return false;
    promise_inventory(c, call_hold(from), tenant, request->confirm);
    if (!request->confirm) {
        call_release(c, from);
        return true;
    }
    call_wait(&tenant->deleters, from);
    if (!tenant->record->deleting)
        begin(c, tenant);
    return true;
}
