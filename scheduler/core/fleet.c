#include "scheduler/core/fleet.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/removal.h"
#include "scheduler/core/sandbox.h"

static void pool_clear(void *pool)
{
    g_ref_string_release(((struct pool *)pool)->digest);
}

struct node *node_get(core *c, const char *name)
{
    struct node *node = g_hash_table_lookup(c->nodes, name);

    if (!node) {
        node = g_new0(struct node, 1);
        node->name = g_strdup(name);
        node->pools = g_array_new(FALSE, FALSE, sizeof(struct pool));
        g_array_set_clear_func(node->pools, pool_clear);
        g_hash_table_insert(c->nodes, node->name, node);
    }
    return node;
}

void node_free(void *node)
{
    struct node *self = node;

    pb_free(self->facts);
    g_array_unref(self->pools);
    g_free(self->name);
    g_free(self);
}

bool fleet_is_gathering(const core *c)
{
    return c->now_ms < c->grace_end_ms &&
           (!c->linked->len || c->linked->len < g_hash_table_size(c->nodes));
}

void link_joined(core *c, uint32_t id, const char *node_name)
{
    struct link *link = g_new(struct link, 1);

    *link = (struct link){ id, ++c->links_joined, g_strdup(node_name) };
    g_hash_table_add(c->links, link);
    if (!node_name)
        g_ptr_array_add(c->api_links, link);
}

void link_free(void *link)
{
    g_free(((struct link *)link)->node_name);
    g_free(link);
}

void link_left(core *c, uint32_t id)
{
    struct link *link = g_hash_table_lookup(c->links, &id);
    struct node *node = link ? link->node : NULL;

    if (node) {
        note(c, "node %s is unreachable", node->name);
        node->link = NULL;
        ((struct node *)c->linked->pdata[c->linked->len - 1])->index = node->index;
        g_ptr_array_remove_index_fast(c->linked, node->index);
    } else if (link && !link->node_name) {
        g_ptr_array_remove(c->api_links, link);
    }
    g_hash_table_remove(c->links, &id);
}

static void attach(core *c, struct node *node, struct link *link)
{
    if (node->link) {
        drop_link(c, node->link->id);
        link_left(c, node->link->id);
    }
    link->node = node;
    node->link = link;
    node->link_order = link->order;
    node->index = c->linked->len;
    g_ptr_array_add(c->linked, node);
}

static void update_pool(struct node *node, const PbWarmPool *news)
{
    for (unsigned i = 0; i < node->pools->len; i++) {
        const struct pool *old = &g_array_index(node->pools, struct pool, i);

        if (old->vcpus == news->vcpus && old->memory_mib == news->memory_mib &&
            g_str_equal(old->digest, news->template_digest)) {
            g_array_remove_index_fast(node->pools, i);
            break;
        }
    }
    if (news->ready) {
        struct pool pool = { g_ref_string_new_intern(news->template_digest), news->vcpus,
                             news->memory_mib, news->ready };

        g_array_append_val(node->pools, pool);
    }
}

static void forget_routes(core *c, const struct node *node)
{
    for (const GList *each = node->sandboxes.head; each; each = each->next)
        g_ptr_array_add(c->forgotten, g_strdup(((struct sandbox *)each->data)->id));
}

static void learn_facts(core *c, struct node *node, const PbRegisterRequest *request)
{
    PbRegisterRequest facts = *request;

    if (node->facts && (!g_str_equal(node->facts->address, request->address) ||
                        !g_str_equal(node->facts->store_id, request->store_id)))
        forget_routes(c, node);
    facts.n_held = facts.n_pools = 0;
    pb_free(node->facts);
    node->facts = pb_copy(&facts);
    g_array_set_size(node->pools, 0);
    for (size_t i = 0; i < request->n_pools; i++)
        update_pool(node, request->pools[i]);
}

/* NULL unless a record puts exactly that placement on this node. */
static struct sandbox *recorded(const core *c, const struct node *node, const PbHeld *held)
{
    struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, held->id);

    return sandbox && sandbox->node == node && sandbox->epoch == held->epoch ? sandbox : NULL;
}

static void learn_state(struct sandbox *sandbox, const PbHeld *held)
{
    bool plausible =
        held->state == PB_SANDBOX_STATE_STARTING || held->state == PB_SANDBOX_STATE_RUNNING;

    sandbox->state = plausible ? held->state : PB_SANDBOX_STATE_STOPPED;
}

/* Being lost is not stored, so a node that comes back with its old store has them again. */
static void settle_absent(core *c, struct sandbox *sandbox)
{
    bool same_store = g_str_equal(sandbox->store_id, sandbox->node->facts->store_id);

    if (sandbox->change && sandbox->change->place_call)
        return; /* it went down the old link, so it is about to fail */
    if (same_store || sandbox->change || sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL) {
        lifecycle_let_go(c, sandbox);
    } else {
        sandbox->state = PB_SANDBOX_STATE_LOST;
        sandbox_reserve(sandbox, false);
    }
}

static void reconcile(core *c, struct node *node, const PbRegisterRequest *request)
{
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    unsigned strays = 0;

    for (size_t i = 0; i < request->n_held; i++) {
        const PbHeld *held = request->held[i];
        struct sandbox *sandbox = recorded(c, node, held);

        if (held->ended)
            continue;
        if (sandbox) {
            g_hash_table_add(present, sandbox);
            learn_state(sandbox, held);
            sandbox_reserve(sandbox, true);
        } else {
            removal_of_stray(c, node, held);
            strays++;
        }
    }
    for (const GList *each = node->sandboxes.head; each; each = each->next)
        if (!g_hash_table_contains(present, each->data))
            settle_absent(c, each->data);
    note(c, "node %s registered: it holds %u of its %u sandboxes, and %u without a record",
         node->name, g_hash_table_size(present), node->sandboxes.length, strays);
}

bool handle_register_node(core *c, call *from, const PbRegisterRequest *request, GError **err)
{
    struct link *link = g_hash_table_lookup(c->links, &from->link);

    if (!*request->store_id || !*request->address || !request->capacity)
        return fail(err, CODE_INVALID_ARGUMENT, "a node needs a store id, address and capacity");
    struct node *node = link ? node_get(c, link->node_name) : NULL;
    /* Its list would lack whatever was placed since, and those records would be dropped. */
    if (!node || link->order < node->link_order)
        return fail(err, CODE_ABORTED,
                    "this node has registered on a newer link; give each node its own identity");
    learn_facts(c, node, request);
    /* On a link that is already registered, the list may have crossed with a Place. */
    if (node->link != link) {
        attach(c, node, link);
        reconcile(c, node, request);
    }
    call_reply(c, from, NULL);
    if (!fleet_is_gathering(c))
        calls_retry(c, &c->early);
    return true;
}

bool handle_report(core *c, call *from, const PbReportRequest *request, GError **err)
{
    const struct link *link = g_hash_table_lookup(c->links, &from->link);
    bool deleting = false;

    if (!link || !link->node)
        return fail(err, CODE_FAILED_PRECONDITION, "a node must register before it reports");
    for (size_t i = 0; i < request->n_pools; i++)
        update_pool(link->node, request->pools[i]);
    for (size_t i = 0; i < request->n_held; i++) {
        struct sandbox *sandbox = recorded(c, link->node, request->held[i]);

        if (sandbox && request->held[i]->ended) {
            lifecycle_let_go(c, sandbox);
            deleting = true;
        } else if (sandbox) {
            learn_state(sandbox, request->held[i]);
        }
    }
    if (!deleting)
        return call_reply(c, from, NULL);
    if (c->stall)
        return fail_with(err, c->stall);
    write_record(c, NULL, NULL, (struct write){ .call = from });
    return true;
}
