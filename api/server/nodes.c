#include "api/server/nodes.h"

#include <inttypes.h>

#include "api/server/routes.h"
#include "api/server/trail.h"
#include "common/base/marks.h"
#include "common/rpc/nodes.h"

/* A route may be stale, and the sandbox paused, and then paused again. */
#define TRIES_MAX 4

static struct {
    const identity *self;
    GHashTable *clients;
    GQueue open;
} nodes;

void nodes_init(const identity *self)
{
    nodes.self = self;
    nodes.clients = g_hash_table_new(g_str_hash, g_str_equal);
}

rpc_client *nodes_client(const char *node, const char *address, GError **err)
{
    return rpc_client_of_node(nodes.clients, nodes.self, node, address, err);
}

void node_call_clear(node_call *self)
{
    if (self->fiber)
        g_queue_unlink(&nodes.open, &self->link);
    pb_free(self->route);
    stream_close(self->stream);
    g_bytes_unref(self->first_reply);
    *self = (node_call){ 0 };
}

void nodes_end_calls(const char *node)
{
    for (GList *link = nodes.open.head; link; link = link->next) {
        node_call *call = link->data;

        if (g_str_equal(call->route->sandbox->node, node)) {
            call->lost = true;
            fiber_cancel(call->fiber);
        }
    }
}

bool node_call_explain(const node_call *self, GError **err)
{
    if (self->lost) {
        g_clear_error(err);
        return fail(err, CODE_UNAVAILABLE,
                    "node %s was lost during the call, and the sandbox with it; one that has a "
                    "snapshot or was once paused comes back from that at its next use",
                    self->route->sandbox->node);
    }
    if (error_code(*err) != CODE_UNAVAILABLE || (self->stream && !rpc_was_cut_off(self->stream)))
        return false;
    const PbSandbox *sandbox = self->route->sandbox;
    g_autoptr(GError) cause = g_steal_pointer(err);
    return fail(
        err, CODE_UNAVAILABLE, "node %s %s (%s); %stry again when the node is back", sandbox->node,
        self->stream ? "went away during the call" : "cannot be reached", cause->message,
        sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL ? "" : "the sandbox's files are safe, so ");
}

static bool begin(node_call *self, const struct node_request *request, GError **err)
{
    g_autofree char *epoch = g_strdup_printf("%" PRIu64, self->route->epoch);
    const char *const headers[] = {
        HEADER_TENANT,  request->caller->tenant,
        HEADER_SANDBOX, self->route->sandbox->id,
        HEADER_EPOCH,   epoch,
        NULL,
    };
    rpc_client *client = nodes_client(self->route->sandbox->node, self->route->node_address, err);
    g_autoptr(GBytes) first = request->compose ? request->compose(self->route, request->arg)
                                               : g_bytes_ref(request->first);

    self->fiber = fiber_current();
    self->link.data = self;
    g_queue_push_tail_link(&nodes.open, &self->link);
    self->stream = client ? rpc_open(client, request->method, headers, err) : NULL;
    if (!self->stream || !stream_send(self->stream, first, err))
        return false;
    if (!request->more)
        stream_end(self->stream, NULL);
    return stream_recv(self->stream, &self->first_reply, err) &&
           (self->first_reply || fail(err, CODE_INTERNAL, "node %s ended the call without a reply",
                                      self->route->sandbox->node));
}

/* A guest's NOT_FOUND, such as for a file, is an answer. */
static bool is_misrouted(const GError *error)
{
    return error_code(error) == CODE_NOT_FOUND && g_str_has_prefix(error->message, MISROUTED);
}

bool node_call_open(node_call *self, const struct node_request *request, GError **err)
{
    PbAcquireRequest target = *request->target;

    for (int tries = 1;; tries++) {
        bool remembered;

        self->route = routes_acquire(request->caller, &target, &remembered, err);
        if (!self->route)
            return false;
        trail_found(request->caller, self->route->sandbox);
        if (begin(self, request, err)) {
            trail_started(request->caller);
            return true;
        }
        /* A node that is not where it was may have come back elsewhere. */
        bool moved = remembered && !self->stream && error_code(*err) == CODE_UNAVAILABLE;
        bool asleep = g_str_has_prefix((*err)->message, ASLEEP);
        bool stale = moved || asleep || is_misrouted(*err);
        if (stale)
            routes_forget(self->route->sandbox->id);
        if (!stale || tries == TRIES_MAX)
            return node_call_explain(self, err);
        target.wake |= asleep;
        g_clear_error(err);
        node_call_clear(self);
    }
}
