#include "scheduler/core/core.h"

#include "scheduler/core/fleet.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/removal.h"
#include "scheduler/core/sandbox.h"

/* How long a new leader's calls wait for nodes to register again. */
#define GRACE_MS 2000

static GHashTable *by_name(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_value);
}

core *core_new(void (*random_bytes)(void *out, size_t size))
{
    core *self = g_new(core, 1);
    uint32_t seed;

    random_bytes(&seed, sizeof seed);
    *self = (core){
        .random_bytes = random_bytes,
        .dice = g_rand_new_with_seed(seed),
        .tenants = by_name(tenant_free),
        .keys = by_name(pb_free),
        .keys_by_hash = by_name(NULL),
        .sandboxes = by_name(sandbox_free),
        .nodes = by_name(node_free),
        .linked = g_ptr_array_new(),
        .links = g_hash_table_new_full(g_int_hash, g_int_equal, link_free, NULL),
        .api_links = g_ptr_array_new(),
        .places = g_hash_table_new(g_int64_hash, g_int64_equal),
        .removals = g_hash_table_new_full(g_int64_hash, g_int64_equal, removal_free, NULL),
        .forgotten = g_ptr_array_new_with_free_func(g_free),
    };
    return self;
}

void core_free(core *self)
{
    if (!self)
        return;
    while (self->changes.head)
        change_free(self, self->changes.head->data);
    g_queue_clear_full(&self->early, call_unref);
    g_queue_clear_full(&self->failed_removals, removal_free);
    g_queue_clear_full(&self->writes, write_discard);
    g_queue_clear_full(&self->actions, (GDestroyNotify)action_free);
    GHashTable *tables[] = { self->places, self->removals,     self->sandboxes, self->tenants,
                             self->nodes,  self->keys_by_hash, self->keys,      self->links };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_ptr_array_unref(self->linked);
    g_ptr_array_unref(self->api_links);
    g_ptr_array_unref(self->forgotten);
    g_clear_error(&self->stall);
    g_rand_free(self->dice);
    g_free(self->cluster_id);
    g_free(self);
}

const char *core_cluster_id(const core *self)
{
    return self->cluster_id;
}

static bool dispatch(core *c, call *from, GError **err)
{
#define CASE(id, name, Request, Response)                                                          \
    case id:                                                                                       \
        return handle_##name(c, from, from->request, err);

    switch (from->method->id) {
        SCHEDULER_METHODS(CASE, LINKS_CARRY_NO_STREAMS)
    default:
        g_assert_not_reached();
    }
}

void call_serve(core *c, call *self)
{
    g_autoptr(GError) error = NULL;

    if (!dispatch(c, self, &error))
        call_fail(c, self, error);
}

static void on_call(core *c, const struct event *event)
{
    g_autoptr(call) from = call_new(event);
    g_autoptr(GError) error = NULL;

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
}

void core_step(core *self, const struct event *event)
{
    self->now_ms = event->now_ms;
    self->wall_us = event->wall_us;
    switch (event->kind) {
    case EVENT_LEAD:
        self->term = event->term;
        self->grace_end_ms = self->now_ms + GRACE_MS;
        break;
    case EVENT_TICK:
        calls_retry(self, &self->early);
        removal_tick(self);
        break;
    case EVENT_JOINED:
        link_joined(self, event->link, event->node);
        break;
    case EVENT_LEFT:
        link_left(self, event->link);
        break;
    case EVENT_CALL:
        on_call(self, event);
        break;
    case EVENT_CANCELLED:
        break;
    case EVENT_ANSWER:
        lifecycle_placed(self, event->id, event->error);
        removal_answered(self, event->id, event->error);
        break;
    case EVENT_COMMITTED:
        g_clear_error(&self->stall);
        writes_committed(self, event->writes);
        break;
    case EVENT_STALLED:
        on_stall(self, event->error);
        break;
    }
    flush_forgotten(self);
}
