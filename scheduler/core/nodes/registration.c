/* What nodes tell us, set against the records. */
#include "scheduler/core/handlers.h"
#include "scheduler/core/link.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/network/machines.h"
#include "scheduler/core/nodes/node.h"
#include "scheduler/core/nodes/placement.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/nodes/strays.h"
#include "scheduler/core/record.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/removal.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/storing.h"

#define FACTS_BYTES_MAX ((size_t)256 << 10)
#define FENCED_DISKS_MAX 1000
#define POOLS_MAX 256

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
    if (news->ready && node->pools->len < POOLS_MAX) {
        struct pool pool = { g_ref_string_new_intern(news->template_digest), news->vcpus,
                             news->memory_mib, news->ready };

        g_array_append_val(node->pools, pool);
    }
}

static void learn_pools(core *c, struct node *node, PbWarmPool *const *pools, size_t count)
{
    for (size_t i = 0; i < count; i++)
        update_pool(node, pools[i]);
    if (count)
        placement_note(c, node);
}

static void learn_fenced_disks(struct node *node, char *const *files, size_t count)
{
    for (size_t i = 0; i < count && node->fenced_disks->len < FENCED_DISKS_MAX; i++)
        if (!g_ptr_array_find_with_equal_func(node->fenced_disks, files[i], g_str_equal, NULL))
            g_ptr_array_add(node->fenced_disks, g_strdup(files[i]));
}

/* NULL unless a record wants exactly that placement on this node. */
static struct sandbox *recorded(const core *c, const struct node *node, const PbHeld *held)
{
    struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, held->id);

    return sandbox && sandbox->node == node && sandbox->epoch == held->epoch &&
                   !sandbox_is_final(sandbox) && !sandbox_is_away(sandbox)
               ? sandbox
               : NULL;
}

static PbSandboxState living_state(const PbHeld *held)
{
    bool plausible = held->state == PB_SANDBOX_STATE_STARTING ||
                     held->state == PB_SANDBOX_STATE_RUNNING ||
                     held->state == PB_SANDBOX_STATE_PAUSED;

    return plausible ? held->state : PB_SANDBOX_STATE_STOPPED;
}

static void correct(core *c, struct sandbox *sandbox, const PbHeld *held)
{
    if (held->state == PB_SANDBOX_STATE_LOST) {
        lifecycle_retire(c, sandbox, PB_SANDBOX_STATE_LOST);
        return;
    }
    if (held->idle_timeout_seconds != sandbox->idle_timeout_seconds)
        lifecycle_retime(c, sandbox);
    if (!sandbox->change && !sandbox->move)
        rest_settle(c, sandbox);
    storing_consider(c, sandbox);
}

static void settle_absent(core *c, struct sandbox *sandbox)
{
    if (sandbox->node->record->restored)
        lifecycle_retire(c, sandbox, PB_SANDBOX_STATE_LOST);
    else
        lifecycle_let_go(c, sandbox);
}

static void finish_restore(core *c, const struct node *node)
{
    PbNodeRecord record = *node->record;

    record.restored = false;
    if (node->record->restored)
        store_node(c, &record);
}

/* After a backup is restored, a sandbox may have been resumed since its record was written. */
static void catch_up(core *c, struct node *node, const PbHeld *held)
{
    struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, held->id);

    if (!node->record->restored || !sandbox || sandbox->node != node ||
        sandbox->epoch >= held->epoch || held->epoch >> EPOCH_TERM_SHIFT >= c->term ||
        sandbox->change || sandbox->move || sandbox_is_final(sandbox))
        return;
    PbRest rest = PB_INIT(Rest);

    rest.state = rest_of(sandbox).state;
    sandbox->epoch = held->epoch;
    sandbox->let_go = false;
    rest_store(c, sandbox, &rest);
}

static void reconcile(core *c, struct link *link, struct node *node,
                      const PbRegisterRequest *request)
{
    g_autofree struct sandbox **found = g_new(struct sandbox *, request->n_held);
    unsigned present = 0, strays = 0;

    strays_forget(node);
    for (size_t i = 0; i < request->n_held; i++) {
        catch_up(c, node, request->held[i]);
        found[i] = request->held[i]->ended ? NULL : recorded(c, node, request->held[i]);
        if (found[i]) {
            found[i]->listed = true;
            if (!sandbox_is_parked(found[i]))
                found[i]->state = living_state(request->held[i]);
            present++;
        }
    }
    for (const GList *each = node->sandboxes.head; each;) {
        struct sandbox *sandbox = each->data;

        each = each->next;
        /* A Place that is awaited went down the old link, so it is about to fail. */
        if (!sandbox->listed && !sandbox_is_final(sandbox) &&
            !(sandbox->change && sandbox->change->place_call))
            settle_absent(c, sandbox);
        sandbox->listed = false;
    }
    node_set_link(c, node, link);
    for (size_t i = 0; i < request->n_held; i++) {
        if (found[i]) {
            correct(c, found[i], request->held[i]);
        } else if (!request->held[i]->ended) {
            if (!stray_spare(c, node, request->held[i]))
                removal_of_stray(c, node, request->held[i]);
            strays++;
        }
    }
    finish_restore(c, node);
    removal_check_fences(c, node);
    note(c, "node %s registered: it holds %u sandboxes, and %u without a record", node->name,
         present, strays);
}

static PbRegisterRequest facts_of(const PbRegisterRequest *request)
{
    PbRegisterRequest facts = *request;

    facts.n_held = facts.n_pools = facts.n_fenced_disks = 0;
    return facts;
}

/* Nothing is written if nothing has changed, as when every node registers with a new leader. */
static void learn_facts(core *c, struct link *link, struct node *node,
                        const PbRegisterRequest *request)
{
    PbNodeRecord record = *node->record;
    PbRegisterRequest facts = facts_of(request);
    bool replaced = record.facts && !g_str_equal(record.facts->store_id, facts.store_id);

    if (replaced)
        node_lose_sandboxes(c, node);
    else if (record.facts && !g_str_equal(record.facts->address, facts.address))
        node_forget_routes(c, node);
    if (request->n_held && (replaced || record.lost || !record.facts))
        record.fencing = true;
    /* It joined after the backup was taken. */
    if (c->cluster->restore_held && !*record.key_fingerprint && !record.facts)
        record.restored = true;
    record.lost = false;
    record.facts = &facts;
    record.key_fingerprint = link->fingerprint;
    if (!pb_equal(&record, node->record))
        store_node(c, &record);
    g_array_set_size(node->pools, 0);
    learn_pools(c, node, request->pools, request->n_pools);
    g_ptr_array_set_size(node->fenced_disks, 0);
    learn_fenced_disks(node, request->fenced_disks, request->n_fenced_disks);
}

static bool check_facts(const PbRegisterRequest *request, GError **err)
{
    PbRegisterRequest facts = facts_of(request);

    if (!*facts.store_id || !*facts.address || !facts.capacity)
        return fail(err, CODE_INVALID_ARGUMENT, "a node needs a store id, address and capacity");
    if (protobuf_c_message_get_packed_size(&facts.base) > FACTS_BYTES_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "this node's description is over %zu KiB; give it fewer templates",
                    FACTS_BYTES_MAX >> 10);
    return labels_check("labels", MAP_OF(&facts, labels), err);
}

bool handle_register_node(core *c, call *from, const PbRegisterRequest *request, GError **err)
{
    struct link *link = g_hash_table_lookup(c->links, &from->link);

    if (!check_facts(request, err))
        return false;
    struct node *node = node_get(c, link->node_name);
    /* Its list would lack whatever was placed since, and those records would be dropped. */
    if (link->order < node->link_order)
        return fail(err, CODE_ABORTED,
                    "this node has registered on a newer link; give each node its own identity");
    if (node->link && node->link != link) {
        drop_link(c, node->link->id);
        link_left(c, node->link->id);
    }
    learn_facts(c, link, node, request);
    /* On a link that is already registered, the list may have crossed with a Place. */
    if (!node->link)
        reconcile(c, link, node, request);
    call_reply(c, from, NULL);
    silence_node_registered(c, node);
    machines_note(c, node);
    egress_node_registered(c, node);
    return true;
}

static void learn_state(core *c, struct sandbox *sandbox, const PbHeld *held)
{
    if (held->state != PB_SANDBOX_STATE_LOST)
        sandbox_learn_state(c, sandbox, living_state(held));
    correct(c, sandbox, held);
}

bool handle_report(core *c, call *from, const PbReportRequest *request, GError **err)
{
    const struct link *link = g_hash_table_lookup(c->links, &from->link);
    bool deleting = false;

    if (!link->node)
        return fail(err, CODE_FAILED_PRECONDITION, "a node must register before it reports");
    learn_pools(c, link->node, request->pools, request->n_pools);
    learn_fenced_disks(link->node, request->fenced_disks, request->n_fenced_disks);
    for (size_t i = 0; i < request->n_held; i++) {
        struct sandbox *sandbox = recorded(c, link->node, request->held[i]);

        if (sandbox && request->held[i]->ended) {
            lifecycle_let_go(c, sandbox);
            deleting = true;
        } else if (sandbox) {
            learn_state(c, sandbox, request->held[i]);
        } else {
            stray_learn(link->node, request->held[i]);
        }
    }
    if (!deleting)
        return call_reply(c, from, NULL);
    return check_store(c, err) && reply_when_stored(c, from, NULL);
}
