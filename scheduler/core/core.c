#include "scheduler/core/core.h"

#include "scheduler/core/document.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/link.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/network/machines.h"
#include "scheduler/core/nodes/drain.h"
#include "scheduler/core/nodes/node.h"
#include "scheduler/core/nodes/placement.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/nodes/strays.h"
#include "scheduler/core/nodes/wanted.h"
#include "scheduler/core/sandboxes/companions.h"
#include "scheduler/core/sandboxes/events.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/move.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/queue.h"
#include "scheduler/core/sandboxes/removal.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/storing.h"
#include "scheduler/core/snapshots/capture.h"
#include "scheduler/core/snapshots/fork.h"
#include "scheduler/core/snapshots/retention.h"
#include "scheduler/core/snapshots/shelf.h"
#include "scheduler/core/snapshots/taking.h"
#include "scheduler/core/store/ledger.h"
#include "scheduler/core/store/sweep.h"
#include "scheduler/core/templates/making.h"
#include "scheduler/core/tenants/deletion.h"
#include "scheduler/core/tenants/key.h"
#include "scheduler/core/tenants/tenant.h"
#include "scheduler/core/tenants/usage.h"
#include "scheduler/core/volumes/volumes.h"

static GHashTable *by_name(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_value);
}

core *core_new(void (*random_bytes)(void *out, size_t size))
{
    core *self = g_new0(core, 1);

    self->random_bytes = random_bytes;
    self->tenants = by_name(tenant_free);
    self->keys = by_name(pb_free);
    self->keys_by_hash = by_name(NULL);
    self->usage = usage_new();
    self->documents = documents_new();
    self->ledgers = ledgers_new();
    self->shelves = shelves_new();
    self->captures = captures_new();
    self->takings = takings_new();
    self->leaves =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)identity_free);
    self->deliveries = deliveries_new();
    self->makings = makings_new();
    self->recalls = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    self->volumes = volumes_new();
    self->sandboxes = by_name(sandbox_free);
    self->by_tag = sandbox_tags_new();
    self->moves.by_call = g_hash_table_new(g_int64_hash, g_int64_equal);
    self->moves.stores = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    self->due = g_tree_new(sandbox_by_due);
    self->leased = g_tree_new((GCompareFunc)strcmp);
    companions_init(self);
    self->nodes = by_name(node_free);
    self->node_list = g_ptr_array_new();
    self->dedications = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->links = g_hash_table_new_full(g_int_hash, g_int_equal, link_free, NULL);
    self->api_links = g_ptr_array_new();
    self->placement.shapes = placement_new();
    self->places = g_hash_table_new(g_int64_hash, g_int64_equal);
    self->removals = g_hash_table_new_full(g_int64_hash, g_int64_equal, removal_free, NULL);
    for (int kind = 0; kind < FORGET_KINDS; kind++)
        self->forgotten[kind] = g_ptr_array_new_with_free_func(g_free);
    return self;
}

static void clear_queues(core *self)
{
    GQueue *borrowing[] = { &self->deleting, &self->dismissed, &self->placement.shunned,
                            &self->moves.drains };

    while (self->changes.head)
        change_free(self, self->changes.head->data);
    moves_clear(self);
    forks_clear(self);
    g_queue_clear_full(&self->moves.chores, g_free);
    queue_clear(self);
    events_clear(self, NULL);
    g_queue_clear_full(&self->ready, call_unref);
    g_queue_clear_full(&self->later, call_unref);
    g_queue_clear_full(&self->failed_removals, removal_free);
    g_queue_clear_full(&self->writes, write_discard);
    g_queue_clear_full(&self->actions, (GDestroyNotify)action_free);
    for (size_t i = 0; i < G_N_ELEMENTS(borrowing); i++)
        g_queue_clear(borrowing[i]);
}

void core_free(core *self)
{
    if (!self)
        return;
    GHashTable *tables[] = { self->places,           self->removals, self->sandboxes,
                             self->tenants,          self->nodes,    self->dedications,
                             self->keys_by_hash,     self->keys,     self->links,
                             self->placement.shapes, self->by_tag,   self->moves.by_call,
                             self->moves.stores };

    clear_queues(self);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    for (int kind = 0; kind < FORGET_KINDS; kind++)
        g_ptr_array_unref(self->forgotten[kind]);
    g_ptr_array_unref(self->node_list);
    g_ptr_array_unref(self->api_links);
    g_tree_unref(self->usage);
    g_hash_table_unref(self->ledgers);
    g_hash_table_unref(self->shelves);
    g_hash_table_unref(self->captures);
    g_hash_table_unref(self->takings);
    g_tree_unref(self->documents);
    g_hash_table_unref(self->leaves);
    g_hash_table_unref(self->deliveries);
    g_hash_table_unref(self->recalls);
    machines_clear(self);
    makings_free(self->makings);
    volumes_free(self->volumes);
    g_tree_unref(self->due);
    g_tree_unref(self->leased);
    companions_clear(self);
    g_clear_error(&self->stall);
    pb_free(self->cluster);
    g_free(self->url);
    g_free(self);
}

static bool dispatch(core *c, call *from, GError **err)
{
    if (key_revoked_itself(c, from))
        return reply_as_revoked(c, from, err);
    if (from->method->role && !authorize(c, from, from->method->role, err))
        return false;
    DISPATCH_SCHEDULER_UNARY(from->method->id, handle, c, from, from->request, err);
    g_assert_not_reached();
}

void call_serve(core *c, call *self)
{
    g_autoptr(GError) error = NULL;

    if (!self->answered && !dispatch(c, self, &error))
        call_fail(c, self, error);
}

static void on_call(core *c, const struct event *event)
{
    g_autoptr(call) from = call_new(event);
    g_autoptr(GError) error = NULL;

    if (link_accept(c, from, &error))
        from->request = pb_unpack(event->method->request, event->body, &error);
    if (from->request)
        call_serve(c, from);
    else
        call_fail(c, from, error);
}

static void on_stall(core *c, const GError *cause)
{
    g_clear_error(&c->stall);
    fail(&c->stall, CODE_UNAVAILABLE,
         "changes cannot be saved just now, though existing sandboxes still work; try again, and "
         "if this lasts, check etcd: %s",
         cause->message);
    writes_stalled(c);
    lifecycle_stalled(c);
    moves_stalled(c);
    deletion_stalled(c);
}

static void on_lead(core *c, const struct event *event)
{
    c->term = event->term;
    c->url = g_strdup(event->url ? event->url : "");
    volumes_resume(c);
    silence_begin(c);
    deletion_resume(c);
}

static void on_tick(core *c)
{
    links_tick(c);
    silence_tick(c);
    placement_tick(c);
    removal_tick(c);
    if (!c->stall && !c->cluster->restore_held) {
        lifecycle_tick(c);
        retention_tick(c);
        sweep_tick(c);
    }
    if (!c->stall) {
        companions_tick(c);
        storing_tick(c);
        drains_tick(c);
        deletion_tick(c);
        usage_tick(c);
        volumes_tick(c);
        wanted_tick(c);
    }
    makings_tick(c);
    queue_tick(c);
    calls_resume(c, &c->later);
}

/* Those who wait for room get it before any call that was only held up. */
static void finish_step(core *c)
{
    queue_serve(c);
    for (call *next; (next = g_queue_pop_head(&c->ready)); call_unref(next)) {
        call_serve(c, next);
        queue_serve(c);
    }
    forks_conclude(c);
    silence_tell_nodes(c);
    flush_forgotten(c);
}

void core_step(core *self, const struct event *event)
{
    self->now_ms = event->now_ms;
    self->wall_us = event->wall_us;
    switch (event->kind) {
    case EVENT_LEAD:
        on_lead(self, event);
        break;
    case EVENT_TICK:
        on_tick(self);
        break;
    case EVENT_JOINED:
        link_joined(self, event);
        break;
    case EVENT_LEFT:
        link_left(self, event->link);
        break;
    case EVENT_CALL:
        on_call(self, event);
        break;
    case EVENT_CANCELLED:
        link_cancelled(self, event->link, event->id);
        break;
    case EVENT_ANSWER:
        placing_answered(self, event->id, event->error);
        move_answered(self, event);
        capture_answered(self, event);
        storing_answered(self, event);
        removal_answered(self, event->id, event->error);
        silence_answered(self, event->id, event->error);
        egress_answered(self, event->id, event->error);
        making_answered(self, event);
        volumes_answered(self, event->id, event->error);
        sweep_answered(self, event);
        strays_answered(self, event);
        break;
    case EVENT_COMMITTED:
        g_clear_error(&self->stall);
        writes_committed(self, event->writes);
        break;
    case EVENT_STALLED:
        on_stall(self, event->error);
        break;
    }
    finish_step(self);
}
