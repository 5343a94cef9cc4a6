#include "scheduler/core/sandboxes/queue.h"

#include "scheduler/core/nodes/placement.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/settings.h"
#include "scheduler/core/tenants/tenant.h"
#include "scheduler/core/volumes/volumes.h"

#define WAITERS_MAX 1000
/* How many shapes of one tenant may be found not to fit before its turn ends. */
#define SHAPES_A_TURN 16
/* A try costs one, and one more for each so many bytes that it goes over. */
#define BYTES_A_COST 1024
#define TURN_COST_MAX 128
/* A queue that costs more than this to go through is gone through once a tick. */
#define PROMPT_COST_MAX 32
#define FIRST_SPELL_MS 5000

struct waiter {
    GList link; /* in its tenant's waiters */
    call *call;
    struct tenant *tenant;
    struct size size;
    unsigned shape, affinity; /* hashes */
    unsigned cost;
    uint64_t token;
    int64_t until_ms;
    bool blocked, placed, wants_node; /* how its last try went */
};

/* What stands in a create's way. */
struct obstacle {
    bool quota;
    bool lasting;          /* no amount of freed room would help */
    bool wants_node;       /* one more would help */
    struct node *emptiest; /* where room could be saved up */
};

static bool is_saving(const core *c, const struct hold *hold)
{
    int64_t held_ms = c->now_ms - hold->since_ms;

    return hold->waiter && held_ms >= 0 && g_bit_storage(held_ms * 2 / FIRST_SPELL_MS) % 2;
}

static void take_hold(const core *c, struct hold *hold, struct waiter *waiter)
{
    if (!hold->waiter)
        *hold = (struct hold){ waiter, MAX(hold->since_ms, c->now_ms) };
}

/* After a hold that came to nothing, the next begins with an open spell. */
static void give_up_hold(core *c, struct hold *hold, const struct waiter *waiter)
{
    if (hold->waiter != waiter)
        return;
    *hold = (struct hold){ NULL, waiter->placed ? 0 : c->now_ms + FIRST_SPELL_MS };
    c->queue.stirred = true;
    if (hold == &c->queue.hold)
        placement_promise(c, NULL);
}

static void leave(core *c, struct waiter *waiter)
{
    give_up_hold(c, &c->queue.hold, waiter);
    give_up_hold(c, &waiter->tenant->hold, waiter);
    g_queue_unlink(&waiter->tenant->waiters, &waiter->link);
    c->queue.count--;
    waiter->call->waiter = NULL;
    call_unref(waiter->call);
    g_free(waiter);
}

void queue_withdraw(core *c, call *from)
{
    if (from->waiter)
        leave(c, from->waiter);
}

static void resume(core *c, struct waiter *waiter)
{
    call_wait(&c->ready, waiter->call);
    leave(c, waiter);
}

void queue_dismiss(core *c, struct tenant *tenant)
{
    while (tenant->waiters.head)
        resume(c, tenant->waiters.head->data);
    g_queue_remove(&c->queue.turns, tenant);
    tenant->has_turn = false;
}

void queue_clear(core *c)
{
    while (c->queue.turns.head)
        queue_dismiss(c, c->queue.turns.head->data);
}

static void add_demand(const struct tenant *tenant, GArray *sizes)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct amount held = tenant->holdings;

    for (const GList *each = tenant->waiters.head; each; each = each->next) {
        const struct waiter *waiter = each->data;

        if (!waiter->wants_node || !quota_check(tenant, held, waiter->size, NULL) ||
            (waiter->affinity && !g_hash_table_add(names, GUINT_TO_POINTER(waiter->affinity))))
            continue;
        amount_add(&held, waiter->size, 1);
        g_array_append_val(sizes, waiter->size);
    }
}

GArray *queue_demand(const core *c)
{
    GArray *sizes = g_array_new(FALSE, FALSE, sizeof(struct size));

    for (const GList *each = c->queue.turns.head; each; each = each->next)
        add_demand(each->data, sizes);
    return sizes;
}

static unsigned affinity_hash(const struct blueprint *plan)
{
    const char *affinity = *plan->name ? plan->name : plan->affinity;

    return *affinity ? g_str_hash(affinity) : 0;
}

static void join(core *c, call *from, const struct blueprint *plan)
{
    struct tenant *tenant = from->tenant;
    size_t bytes = protobuf_c_message_get_packed_size(from->request) +
                   protobuf_c_message_get_packed_size(&plan->settings->base);

    from->waiter = g_new(struct waiter, 1);
    *from->waiter = (struct waiter){ .link.data = from->waiter,
                                     .call = call_ref(from),
                                     .tenant = tenant,
                                     .cost = 1 + bytes / BYTES_A_COST,
                                     .token = plan->token,
                                     .until_ms = plan->wait_until_ms };
    g_queue_push_tail_link(&tenant->waiters, &from->waiter->link);
    c->queue.count++;
    if (!tenant->has_turn)
        g_queue_push_tail(&c->queue.turns, tenant);
    tenant->has_turn = true;
}

static void block(core *c, struct waiter *waiter, const struct blueprint *plan, struct obstacle why)
{
    struct hold *room = &c->queue.hold;

    waiter->blocked = true;
    waiter->wants_node = why.wants_node;
    waiter->size = settings_size(plan->settings);
    waiter->shape = placement_shape_hash(plan->settings);
    waiter->affinity = affinity_hash(plan);
    if (why.quota)
        take_hold(c, &waiter->tenant->hold, waiter);
    if (why.emptiest)
        take_hold(c, room, waiter);
    else
        give_up_hold(c, room, waiter);
    if (room->waiter == waiter && is_saving(c, room))
        placement_promise(c, why.emptiest);
}

/* Those who wait to make the very same sandbox can now share this one. */
static void resume_sharers(core *c, const call *from, const struct blueprint *plan)
{
    unsigned affinity = affinity_hash(plan);

    for (const GList *next = from->tenant->waiters.head; next;) {
        struct waiter *other = next->data;

        next = next->next;
        if (other != from->waiter && ((affinity && other->affinity == affinity) ||
                                      (plan->token && other->token == plan->token)))
            resume(c, other);
    }
}

static bool check_quota(const core *c, const call *from, struct size size, GError **err)
{
    const struct tenant *tenant = from->tenant;
    struct amount held = tenant->holdings;

    if (!quota_check(tenant, held, size, err))
        return false;
    if (!is_saving(c, &tenant->hold) || tenant->hold.waiter == from->waiter)
        return true;
    amount_add(&held, tenant->hold.waiter->size, 1);
    return quota_check(tenant, held, size, err) ||
           fail_within(err, "counting an earlier create that is waiting, ");
}

static struct node *find_room(core *c, const call *from, const struct blueprint *plan,
                              struct obstacle *why, GError **err)
{
    struct size size = settings_size(plan->settings);

    if (from->waiter && c->queue.hold.waiter == from->waiter)
        placement_promise(c, NULL);
    why->lasting = !quota_check(from->tenant, (struct amount){ 0 }, size, err);
    why->quota = why->lasting || !check_quota(c, from, size, err);
    if (why->quota)
        return NULL;
    uint64_t shortages = c->wanted.shortages;
    struct node *node = placement_choose(c, from->tenant, plan->settings, plan->digest,
                                         &plan->origin, NULL, &why->emptiest, err);
    why->wants_node = c->wanted.shortages != shortages;
    if (node && node->shunned_until_ms && from->refused) {
        fail(err, CODE_RESOURCE_EXHAUSTED,
             "the cluster is full: the nodes that seem to have room refuse this sandbox; see "
             "their logs, or add a node");
        return NULL;
    }
    why->lasting = !node && error_code(*err) != CODE_RESOURCE_EXHAUSTED &&
                   error_code(*err) != CODE_UNAVAILABLE;
    return node;
}

static bool refuse(core *c, const call *from, struct obstacle why, const GError *cause,
                   GError **err)
{
    c->totals.refused_for_quota += why.quota;
    c->totals.refused_for_room += !why.quota;
    fail_with(err, cause);
    if (from->waiter)
        return fail_within(err, "after waiting %.1f s, ",
                           (double)(c->now_ms - from->first_ms) / 1000);
    return false;
}

bool queue_admit(core *c, call *from, const struct blueprint *plan, GError **err)
{
    g_autoptr(GError) cause = NULL;
    struct obstacle why = { 0 };
    bool ready;

    if (!check_store(c, err) || !volumes_admit(c, from, plan, &ready, err))
        return false;
    if (!ready)
        return true;
    if (!from->waiter && c->queue.stirred && c->queue.count)
        return call_wait(&c->later, from);
    struct node *node = find_room(c, from, plan, &why, &cause);
    if (node) {
        if (from->waiter)
            from->waiter->placed = true;
        resume_sharers(c, from, plan);
        placing_begin(c, from, plan, node);
        return true;
    }
    /* The nodes that are about to register may bring room, or news of sandboxes that are over. */
    if (!from->waiter && fleet_is_gathering(c))
        return call_wait(&c->later, from);
    if (why.lasting || c->now_ms >= plan->wait_until_ms)
        return refuse(c, from, why, cause, err);
    if (!from->waiter && from->tenant->waiters.length >= WAITERS_MAX)
        return refuse(c, from, why, cause, err) ||
               fail_within(err, "%d of this tenant's creates are waiting already, and ",
                           WAITERS_MAX);
    if (!from->waiter)
        join(c, from, plan);
    block(c, from->waiter, plan, why);
    return true;
}

/* Its handler runs again from the start, since anything may have changed. True if it is placed. */
static bool try_waiter(core *c, struct waiter *waiter)
{
    waiter->blocked = false;
    c->queue.cost += waiter->cost;
    call_serve(c, waiter->call);

    bool placed = waiter->placed;
    if (!waiter->blocked)
        leave(c, waiter);
    return placed;
}

static bool take_turn(core *c, struct tenant *tenant)
{
    unsigned tried[SHAPES_A_TURN];
    unsigned cost_max = c->queue.cost + TURN_COST_MAX;
    size_t count = 0;

    for (const GList *next = tenant->waiters.head;
         next && count < SHAPES_A_TURN && c->queue.cost < cost_max;) {
        struct waiter *waiter = next->data;
        size_t at = 0, waiting = c->queue.count;

        next = next->next;
        while (at < count && tried[at] != waiter->shape)
            at++;
        if (at < count && waiter != tenant->hold.waiter)
            continue;
        tried[count] = waiter->shape;
        if (try_waiter(c, waiter))
            return true;
        count += c->queue.count == waiting;
    }
    return false;
}

static void try_holder(core *c)
{
    struct waiter *holder = c->queue.hold.waiter;
    struct tenant *tenant = holder ? holder->tenant : NULL;

    if (holder && try_waiter(c, holder)) {
        g_queue_remove(&c->queue.turns, tenant);
        g_queue_push_tail(&c->queue.turns, tenant);
    }
}

static void go_through(core *c)
{
    GQueue blocked = G_QUEUE_INIT;

    c->queue.cost = 0;
    try_holder(c);
    for (struct tenant *tenant; (tenant = g_queue_pop_head(&c->queue.turns));) {
        bool placed = take_turn(c, tenant);

        tenant->has_turn = tenant->waiters.length != 0;
        if (tenant->has_turn)
            g_queue_push_tail(placed ? &c->queue.turns : &blocked, tenant);
    }
    c->queue.turns = blocked;
    c->queue.stirred = false;
}

void queue_serve(core *c)
{
    if (c->queue.stirred && !c->stall && (c->queue.cost <= PROMPT_COST_MAX || !c->queue.count))
        go_through(c);
}

/* A last try, which fails with whatever is in the way now. */
static void end_waits(core *c, const struct tenant *tenant)
{
    for (const GList *next = tenant->waiters.head; next;) {
        struct waiter *waiter = next->data;

        next = next->next;
        if (waiter->until_ms <= c->now_ms && try_waiter(c, waiter))
            next = tenant->waiters.head;
    }
}

void queue_tick(core *c)
{
    if (!c->stall)
        go_through(c);
    for (const GList *each = c->queue.turns.head; each; each = each->next)
        end_waits(c, each->data);
    if (c->queue.stirred && !c->stall)
        go_through(c);
}
