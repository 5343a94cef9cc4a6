#include "scheduler/core/lifecycle.h"

#include "scheduler/core/placement.h"
#include "scheduler/core/record.h"
#include "scheduler/core/removal.h"
#include "scheduler/core/sandbox.h"

/* A node may first have to boot the template and save its memory. */
#define PLACE_TIMEOUT_MS 600000
/* An epoch is the leader's term, above a count of the sandbox's placements in that term. */
#define EPOCH_TERM_SHIFT 16
#define ATTEMPTS_MAX 8

bool reply_with_sandbox(core *c, call *to, const struct sandbox *sandbox, bool created)
{
    PbAcquireResponse reply = PB_INIT(AcquireResponse);
    g_auto(sandbox_view) view;

    sandbox_describe(sandbox, &view);
    if (to->method->id != METHOD_ACQUIRE)
        return call_reply(c, to, &view.message);
    reply.sandbox = &view.message;
    reply.created = created;
    reply.epoch = sandbox->epoch;
    reply.node_address = sandbox->node->facts->address;
    return call_reply(c, to, &reply);
}

static struct change *change_of(core *c, struct sandbox *sandbox)
{
    if (!sandbox->change) {
        sandbox->change = g_new0(struct change, 1);
        sandbox->change->link.data = sandbox;
        g_queue_push_tail_link(&c->changes, &sandbox->change->link);
    }
    return sandbox->change;
}

void change_free(core *c, struct sandbox *sandbox)
{
    struct change *change = g_steal_pointer(&sandbox->change);

    g_queue_unlink(&c->changes, &change->link);
    g_slist_free(change->refused);
    g_clear_pointer(&change->creator, call_unref);
    g_clear_error(&change->failure);
    g_queue_clear_full(&change->joiners, call_unref);
    g_queue_clear_full(&change->destroyers, call_unref);
    g_queue_clear_full(&change->successors, call_unref);
    g_free(change);
}

static GQueue take_all(GQueue *list)
{
    GQueue taken = *list;

    g_queue_init(list);
    return taken;
}

static void fail_creation(core *c, struct change *change, const GError *error)
{
    if (change->creator)
        call_fail(c, change->creator, error);
    calls_fail(c, &change->joiners, error);
}

static void fail_for_stall(core *c, struct change *change)
{
    fail_creation(c, change, change->failure ? change->failure : c->stall);
    calls_fail(c, &change->destroyers, c->stall);
    calls_fail(c, &change->successors, c->stall);
}

static void finish_creating(core *c, struct sandbox *sandbox)
{
    GQueue joiners = take_all(&sandbox->change->joiners);

    reply_with_sandbox(c, sandbox->change->creator, sandbox, true);
    change_free(c, sandbox);
    calls_retry(c, &joiners);
}

static void finish_ending(core *c, struct sandbox *sandbox)
{
    struct change *change = sandbox->change;
    GQueue successors = take_all(&change->successors);

    if (change->creator)
        fail_creation(c, change, change->failure);
    else if (sandbox->kind != PB_SANDBOX_KIND_EPHEMERAL || !change->let_go)
        g_ptr_array_add(c->forgotten, g_strdup(sandbox->id));
    if (!change->let_go || change->destroyers.length)
        removal_start(c, sandbox->node, sandbox->id, sandbox->epoch, &change->destroyers);
    change_free(c, sandbox);
    sandbox_delete(c, sandbox);
    calls_retry(c, &successors);
}

static void finish_if_done(core *c, struct sandbox *sandbox)
{
    const struct change *change = sandbox->change;

    if (change->writes || change->place_call)
        return;
    if (change->ending)
        finish_ending(c, sandbox);
    else
        finish_creating(c, sandbox);
}

static void on_committed(core *c, void *arg)
{
    struct sandbox *sandbox = arg;

    sandbox->change->writes--;
    finish_if_done(c, sandbox);
}

static void write_sandbox(core *c, struct sandbox *sandbox, GBytes *record)
{
    sandbox->change->writes++;
    write_record(c, sandbox_key(sandbox), record, (struct write){ on_committed, sandbox });
}

static void stop_awaiting_place(core *c, struct change *change)
{
    g_hash_table_remove(c->places, &change->place_call);
    change->place_call = 0;
}

/* Takes the failure, which is what its creator is told, if it still has one. */
static void end(core *c, struct sandbox *sandbox, GError *failure)
{
    struct change *change = change_of(c, sandbox);

    if (change->ending) {
        g_error_free(failure);
    } else {
        change->ending = true;
        change->failure = failure;
        /* The Remove will follow the Place down the same link. */
        stop_awaiting_place(c, change);
        write_sandbox(c, sandbox, NULL);
    }
    if (change->let_go)
        sandbox_reserve(sandbox, false);
    if (c->stall)
        fail_for_stall(c, change);
}

static GError *ended_early(const char *how)
{
    return g_error_new(PADDOCK_ERROR, CODE_ABORTED,
                       "the sandbox %s while it was being created; try again", how);
}

void lifecycle_end(core *c, struct sandbox *sandbox, call *destroyer)
{
    if (destroyer)
        call_wait(&change_of(c, sandbox)->destroyers, destroyer);
    end(c, sandbox, ended_early("was destroyed"));
}

void lifecycle_let_go(core *c, struct sandbox *sandbox)
{
    struct change *change = change_of(c, sandbox);

    change->let_go = true;
    /* Otherwise the answer to Place is coming, and will say why. */
    if (!change->place_call)
        end(c, sandbox, ended_early("ended"));
}

static void place(core *c, struct sandbox *sandbox, struct node *node, PbSettings *settings)
{
    struct change *change = sandbox->change;

    sandbox_assign(sandbox, node, node->facts->store_id, placement_claim(node, settings),
                   MAX(c->term << EPOCH_TERM_SHIFT, sandbox->epoch + 1));
    PbPlacement placement = sandbox_placement(sandbox, settings);
    sandbox->state = PB_SANDBOX_STATE_STARTING;
    change->let_go = false;
    change->place_link = node->link->id;
    change->place_call =
        ask_node(c, node, METHOD_PLACE, &placement, change->creator->request_id, PLACE_TIMEOUT_MS);
    g_hash_table_insert(c->places, &change->place_call, sandbox);
    write_sandbox(c, sandbox, sandbox_record(sandbox, &placement));
}

bool lifecycle_create(core *c, call *creator, const struct blueprint *plan, GError **err)
{
    struct node *node = placement_choose(c, plan->settings, NULL, err);
    if (!node)
        return false;
    g_autofree char *id = new_id(c, SANDBOX_ID_PREFIX, SANDBOX_ID_BYTES);
    PbPlacement placement = PB_INIT(Placement);
    PbSandboxRecord record = PB_INIT(SandboxRecord);

    placement.id = id;
    placement.tenant = plan->tenant->name;
    placement.name = (char *)plan->name;
    placement.ephemeral = plan->ephemeral;
    placement.settings = plan->settings;
    record.placement = &placement;
    record.affinity = (char *)plan->affinity;
    record.key_id = creator->key_id;
    /* Lists stay in order of creation if the clock steps back. */
    record.created_us = MAX(c->wall_us, c->last_created_us + 1);

    struct sandbox *sandbox = sandbox_add(c, &record);
    change_of(c, sandbox)->creator = call_ref(creator);
    place(c, sandbox, node, plan->settings);
    return true;
}

static bool place_elsewhere(core *c, struct sandbox *sandbox)
{
    struct change *change = sandbox->change;
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);

    sandbox->node->refused_ms = c->now_ms;
    change->let_go = true;
    change->refused = g_slist_prepend(change->refused, sandbox->node);
    if (c->stall || g_slist_length(change->refused) >= ATTEMPTS_MAX)
        return false;
    struct node *node = placement_choose(c, settings, change->refused, NULL);
    if (node)
        place(c, sandbox, node, settings);
    return node != NULL;
}

void lifecycle_placed(core *c, uint64_t call_id, const GError *error)
{
    struct sandbox *sandbox = g_hash_table_lookup(c->places, &call_id);
    if (!sandbox)
        return;
    struct change *change = sandbox->change;
    const struct link *link = sandbox->node->link;

    stop_awaiting_place(c, change);
    if (error_code(error) == CODE_RESOURCE_EXHAUSTED && place_elsewhere(c, sandbox))
        return;
    if (error) {
        end(c, sandbox, g_error_copy(error));
    } else if (change->let_go || !link || link->id != change->place_link) {
        end(c, sandbox, ended_early("ended"));
    } else {
        if (sandbox->state == PB_SANDBOX_STATE_STARTING)
            sandbox->state = PB_SANDBOX_STATE_RUNNING;
        finish_if_done(c, sandbox);
    }
}

void lifecycle_stalled(core *c)
{
    for (const GList *each = c->changes.head; each; each = each->next) {
        struct sandbox *sandbox = each->data;

        if (sandbox->change->writes)
            end(c, sandbox, g_error_copy(c->stall));
    }
}
