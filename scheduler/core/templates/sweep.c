#include "scheduler/core/templates/sweep.h"

#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/templates/catalog.h"
#include "scheduler/core/templates/making.h"

#define SWEEP_NAME "templates"
#define LOOK_EVERY_MS 60000
#define LOOK_SOON_MS 1000
#define SWEEP_MS 120000
/* For the order's journey, and for the clocks of two leaders. */
#define MARGIN_MS 15000
/* If imports never pause, then after this long they are made to. */
#define OVERDUE_MS 3600000
#define DIGESTS_A_SWEEP 5000

static const PbDocument *lease_of(const core *c)
{
    return document_find(c, EVERYONE, PB_DOCUMENT_SWEEP, SWEEP_NAME);
}

bool sweep_holds_makings(const core *c)
{
    return lease_of(c) || (c->sweep.wanted_ms && c->now_ms - c->sweep.wanted_ms >= OVERDUE_MS);
}

void sweep_soon(core *c)
{
    c->sweep.look_ms = MIN(c->sweep.look_ms, c->now_ms + LOOK_SOON_MS);
}

void sweep_note_litter(core *c)
{
    c->sweep.littered = true;
}

static void strike_named(const core *c, const char *tenant, GHashTable *digests)
{
    g_autoptr(GPtrArray) all = documents_list(c, tenant, PB_DOCUMENT_TEMPLATE, "", SIZE_MAX);

    for (unsigned i = 0; i < all->len; i++)
        g_hash_table_remove(digests, ((const PbDocument *)all->pdata[i])->template_->digest);
}

/* Looking once a minute costs less than counting at each create would. */
static PbSweepOrder *find_unused(const core *c)
{
    g_autoptr(GPtrArray) stored = documents_list(c, EVERYONE, PB_DOCUMENT_CONTENT, "", SIZE_MAX);
    g_autoptr(GHashTable) digests = g_hash_table_new(g_str_hash, g_str_equal);
    PbSweepOrder order = PB_INIT(SweepOrder);
    GHashTableIter each;
    unsigned count;

    for (unsigned i = 0; i < stored->len; i++)
        g_hash_table_add(digests, ((const PbDocument *)stored->pdata[i])->name);
    strike_named(c, EVERYONE, digests);
    g_hash_table_iter_init(&each, c->tenants);
    for (char *name;
         g_hash_table_size(digests) && g_hash_table_iter_next(&each, (void **)&name, NULL);)
        strike_named(c, name, digests);
    g_hash_table_iter_init(&each, c->sandboxes);
    for (struct sandbox *one;
         g_hash_table_size(digests) && g_hash_table_iter_next(&each, NULL, (void **)&one);)
        if (!sandbox_is_final(one))
            g_hash_table_remove(digests, one->digest);
    g_autofree char **unused = (char **)g_hash_table_get_keys_as_array(digests, &count);
    order.digests = unused;
    order.n_digests = MIN(count, DIGESTS_A_SWEEP);
    return pb_copy(&order);
}

static struct node *any_linked_node(const core *c)
{
    /* A different one each time, so that one which cannot reach the store stops nothing. */
    for (unsigned i = 0; i < c->node_list->len; i++) {
        struct node *node = c->node_list->pdata[(c->sweep.count + i) % c->node_list->len];

        if (node->link && !node->record->removed)
            return node;
    }
    return NULL;
}

static void end_lease(core *c)
{
    if (lease_of(c))
        erase_document(c, lease_of(c));
}

/* By now the deletions that made these templates unused are durable too. */
static void send_order(core *c, void *unused)
{
    const struct node *node = any_linked_node(c);
    int64_t left_ms = (lease_of(c)->sweep->until_us - c->wall_us) / 1000 - MARGIN_MS;

    if (node && left_ms > 0) {
        c->sweep.link = node->link->id;
        c->sweep.call = ask_node(c, node, METHOD_SWEEP_TEMPLATES, c->sweep.order, "", left_ms);
        return;
    }
    g_clear_pointer(&c->sweep.order, pb_free);
    end_lease(c);
}

static void begin(core *c, PbSweepOrder *order)
{
    PbSweepRecord lease = PB_INIT(SweepRecord);

    c->sweep.order = order;
    c->sweep.wanted_ms = 0;
    c->sweep.count++;
    lease.until_us = c->wall_us + (int64_t)(SWEEP_MS + MARGIN_MS) * 1000;
    store_document(c, DOCUMENT(EVERYONE, SWEEP_NAME, SWEEP, sweep, &lease));
    write_record(c, NULL, NULL, (struct write){ send_order });
}

void sweep_answered(core *c, const struct event *answer)
{
    if (answer->id != c->sweep.call)
        return;
    g_autoptr(PbSweepOrder) order = g_steal_pointer(&c->sweep.order);

    c->sweep.call = 0;
    if (answer->error) {
        note(c, "unused templates were not freed: %s", answer->error->message);
        /* Unless the node itself said so, it may still be at work. */
        if (g_hash_table_contains(c->links, &c->sweep.link) &&
            error_code(answer->error) != CODE_DEADLINE_EXCEEDED)
            end_lease(c);
        return;
    }
    for (size_t i = 0; i < order->n_digests; i++)
        erase_document(c, document_find(c, EVERYONE, PB_DOCUMENT_CONTENT, order->digests[i]));
    c->sweep.littered = false;
    end_lease(c);
}

void sweep_tick(core *c)
{
    if (c->sweep.order)
        return;
    if (lease_of(c) && lease_of(c)->sweep->until_us <= c->wall_us)
        end_lease(c);
    bool busy = makings_are_running(c);
    if (lease_of(c) || fleet_is_gathering(c) ||
        (c->sweep.wanted_ms ? busy : c->now_ms < c->sweep.look_ms))
        return;
    g_autoptr(PbSweepOrder) order = find_unused(c);
    bool wanted = (order->n_digests || c->sweep.littered) && any_linked_node(c);

    c->sweep.look_ms = c->now_ms + LOOK_EVERY_MS;
    c->sweep.wanted_ms = wanted ? c->now_ms : 0;
    if (wanted && !busy)
        begin(c, g_steal_pointer(&order));
}
