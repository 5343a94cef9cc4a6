#include "scheduler/core/network/delivery.h"

#include "scheduler/core/action.h"
#include "scheduler/core/network/egress.h"
#include "scheduler/core/network/operator.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/sandbox.h"

#define ENFORCE_TIMEOUT_MS 30000
#define BATCH_BYTES ((size_t)1 << 20)

/* A SetEgress whose answer a call waits for. */
struct delivery {
    uint64_t call_id;
    const struct node *node;
    call *cause;
};

static void delivery_free(void *delivery)
{
    call_unref(((struct delivery *)delivery)->cause);
    g_free(delivery);
}

GHashTable *deliveries_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, delivery_free, NULL);
}

static void fail_unconfirmed(core *c, call *cause, const struct node *node, const char *why)
{
    g_autoptr(GError) error = NULL;

    fail(&error, CODE_UNAVAILABLE,
         "the change is saved, but node %s has not confirmed it, and may keep to the old rules "
         "until it is back; try again to be sure: %s",
         node->name, why);
    call_fail(c, cause, error);
}

/* The node has the change, so trying again would not help. */
static void fail_unusable(core *c, call *cause, const struct node *node, const char *why)
{
    g_autoptr(GError) error = NULL;

    fail(&error, CODE_FAILED_PRECONDITION, "the change is saved, but on %s, %s", node->name, why);
    call_fail(c, cause, error);
}

void egress_answered(core *c, uint64_t call_id, const GError *error)
{
    struct delivery *self = g_hash_table_lookup(c->deliveries, &call_id);

    if (!self)
        return;
    if (error_code(error) == CODE_FAILED_PRECONDITION)
        fail_unusable(c, self->cause, self->node, error->message);
    else if (error)
        fail_unconfirmed(c, self->cause, self->node, error->message);
    call_release(c, self->cause);
    g_hash_table_remove(c->deliveries, &call_id);
}

static void send_request(core *c, const struct node *node, const PbSetEgressRequest *request,
                         call *cause)
{
    if (!cause) {
        tell_node(c, node, METHOD_SET_EGRESS, request);
        return;
    }
    struct delivery self = { ask_node(c, node, METHOD_SET_EGRESS, request, cause->request_id,
                                      ENFORCE_TIMEOUT_MS),
                             node, call_hold(call_ref(cause)) };
    g_hash_table_add(c->deliveries, g_memdup2(&self, sizeof self));
}

static void send_all(core *c, const struct node *node, PbRestatement *restatement,
                     const GPtrArray *sandboxes, call *cause)
{
    for (unsigned next = 0; restatement || next < sandboxes->len; restatement = NULL) {
        g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func(pb_free);
        PbSetEgressRequest request = PB_INIT(SetEgressRequest);

        for (size_t bytes = 0; bytes < BATCH_BYTES && next < sandboxes->len; next++) {
            PbSandboxNetwork *network = egress_of(c, sandboxes->pdata[next]);

            bytes += protobuf_c_message_get_packed_size(&network->base);
            g_ptr_array_add(batch, network);
        }
        request.restatement = restatement;
        LIST_LEND(&request, sandboxes, batch);
        send_request(c, node, &request, cause);
    }
}

static void restate(core *c, const struct node *node, call *cause)
{
    g_autoptr(PbClusterNetwork) cluster = cluster_network_unsealed(c);
    g_autoptr(GPtrArray) sandboxes = g_ptr_array_new();
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    PbRestatement restatement = PB_INIT(Restatement);

    for (const GList *each = node->sandboxes.head; each; each = each->next) {
        struct sandbox *sandbox = each->data;

        if (!sandbox->let_go && egress_is_needed(c, sandbox)) {
            g_ptr_array_add(sandboxes, sandbox);
            g_ptr_array_add(ids, sandbox->id);
        }
    }
    restatement.cluster = cluster;
    LIST_LEND(&restatement, sandbox_ids, ids);
    send_all(c, node, &restatement, sandboxes, cause);
}

void egress_node_registered(core *c, const struct node *node)
{
    restate(c, node, NULL);
}

/* What waits for the store. Sandboxes may end meanwhile, so it has only their ids. */
struct resending {
    GPtrArray *ids; /* NULL for everything */
    call *cause;
    bool needs_link;
};

static void resending_free(void *resending)
{
    struct resending *self = resending;

    g_clear_pointer(&self->ids, g_ptr_array_unref);
    g_free(self);
}

static GHashTable *group_by_node(const core *c, const GPtrArray *ids)
{
    GHashTable *groups = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    for (unsigned i = 0; i < ids->len; i++) {
        struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, ids->pdata[i]);

        if (!sandbox || sandbox->let_go)
            continue;
        if (!g_hash_table_contains(groups, sandbox->node))
            g_hash_table_insert(groups, sandbox->node, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(groups, sandbox->node), sandbox);
    }
    return groups;
}

static void resend_chosen(core *c, const struct resending *self)
{
    g_autoptr(GHashTable) groups = group_by_node(c, self->ids);

    /* In the nodes' own order, so that a history replays from its seed. */
    for (unsigned i = 0; i < c->node_list->len; i++) {
        const struct node *node = c->node_list->pdata[i];
        const GPtrArray *sandboxes = g_hash_table_lookup(groups, node);

        if (sandboxes && node->link)
            send_all(c, node, NULL, sandboxes, self->cause);
        else if (sandboxes && self->needs_link)
            fail_unconfirmed(c, self->cause, node, "it is not connected");
    }
}

static void resend_now(core *c, void *resending)
{
    const struct resending *self = resending;

    if (self->ids)
        resend_chosen(c, self);
    for (unsigned i = 0; !self->ids && i < c->node_list->len; i++) {
        const struct node *node = c->node_list->pdata[i];

        if (node->link)
            restate(c, node, self->cause);
    }
    resending_free(resending);
}

static void resend_when_stored(core *c, struct resending what)
{
    write_record(
        c, NULL, NULL,
        (struct write){ resend_now, g_memdup2(&what, sizeof what), resending_free, what.cause });
}

unsigned egress_resend(core *c, const struct tenant *tenant, settings_filter affected,
                       const void *arg, call *from)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    unsigned cut_off = 0;

    for (GTreeNode *each = g_tree_node_first(tenant->by_age); each; each = g_tree_node_next(each)) {
        const struct sandbox *sandbox = g_tree_node_key(each);
        g_autoptr(PbSettings) settings = affected ? sandbox_settings(sandbox) : NULL;

        if (sandbox->let_go || (affected && !affected(settings, arg)))
            continue;
        g_ptr_array_add(ids, g_strdup(sandbox->id));
        cut_off += !sandbox->node->link;
    }
    resend_when_stored(c, (struct resending){ ids, from });
    return cut_off;
}

void egress_resend_one(core *c, const struct sandbox *sandbox, call *from)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(ids, g_strdup(sandbox->id));
    resend_when_stored(c, (struct resending){ ids, from, from != NULL });
}

void egress_restate_everywhere(core *c, call *from)
{
    resend_when_stored(c, (struct resending){ NULL, from });
}
