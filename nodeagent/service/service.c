#include "nodeagent/service/service.h"

#include "common/audit/audit.h"
#include "common/base/marks.h"
#include "common/rpc/client.h"
#include "common/rpc/server.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/companions/reach.h"
#include "nodeagent/egress/config.h"
#include "nodeagent/lifecycle/idle.h"
#include "nodeagent/policy/judge.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/report.h"
#include "nodeagent/sandboxes/visit.h"
#include "nodeagent/service/registration.h"
#include "nodeagent/storage/records.h"

#define SCHEDULERS_SERVICE "Placements"

static bool registered;
static struct waitq first_link;

static void *answer(enum method_id id, sandbox *target, const void *request, GError **err)
{
    DISPATCH_NODE_UNARY(id, serve, target, request, err);
    fail(err, CODE_UNIMPLEMENTED, "%s is not a unary method of a node", methods[id].path);
    return NULL;
}

static bool serve_stream(enum method_id id, sandbox *target, stream *call, GError **err)
{
    DISPATCH_NODE_STREAM(id, serve, target, call, err);
    g_assert_not_reached();
}

static bool check_method(const struct method *method, bool from_scheduler, GError **err)
{
    return ((method->route == PB_ROUTE_NODE ||
             (method->route == PB_ROUTE_GUEST && method->public)) &&
            g_str_equal(method->service, SCHEDULERS_SERVICE) == from_scheduler) ||
           fail(err, CODE_UNIMPLEMENTED, "a node does not serve %s to this caller", method->path);
}

static GBytes *serve_unary(const struct method *method, sandbox *target, GBytes *packed,
                           GError **err)
{
    scoped_pb void *request = pb_unpack(method->request, packed, err);
    scoped_pb void *reply = request ? answer(method->id, target, request, err) : NULL;

    return reply ? pb_pack(reply) : NULL;
}

static GBytes *serve_scheduler(const struct method *method, GBytes *request, void *unused,
                               GError **err)
{
    return check_method(method, true, err) ? serve_unary(method, NULL, request, err) : NULL;
}

static sandbox *find_target(const struct rpc_call *call, GError **err)
{
    const char *id = rpc_call_header(call, HEADER_SANDBOX) ?: "";
    const char *epoch = rpc_call_header(call, HEADER_EPOCH) ?: "";
    sandbox *target = sandbox_find(id);

    if (target && g_strcmp0(rpc_call_header(call, HEADER_TENANT), target->placement->tenant) == 0 &&
        g_ascii_strtoull(epoch, NULL, 10) == target->placement->epoch)
        return sandbox_ref(target);
    fail(err, CODE_NOT_FOUND, MISROUTED "the sandbox %s is not on the node %s", id, node_name);
    return NULL;
}

static bool serve_api(struct rpc_call *call, void *unused, GError **err)
{
    const struct method *method = call->method;
    g_autoptr(GBytes) request = NULL;

    if (method->id == METHOD_REACH_COMPANION)
        return companions_serve_peer(call->peer, call->stream, err);
    /* Other nodes hold certificates from the same authority. */
    if (g_strcmp0(call->peer, API_IDENTITY) != 0)
        return fail(err, CODE_PERMISSION_DENIED, "a node serves only API servers");
    g_autoptr(sandbox) target = NULL;
    /* A call about a process names its sandbox too, for as long as that lives. */
    bool names_sandbox = !method->whole_node || *(rpc_call_header(call, HEADER_SANDBOX) ?: "");
    if (!check_method(method, false, err) || (names_sandbox && !(target = find_target(call, err))))
        return false;
    if (method->id == METHOD_CREATE_CONTEXT)
        return judge_create_context(target, call->stream, err);
    if (method->route == PB_ROUTE_GUEST)
        return visit_relay(target, method, call->stream, err);
    if (method->client_streams || method->server_streams)
        return serve_stream(method->id, target, call->stream, err) ||
               (method->whole_node && sandbox_check_here(target, false, err));
    if (!stream_recv(call->stream, &request, err))
        return false;
    if (!request)
        return fail(err, CODE_INVALID_ARGUMENT, "the call has no request");
    g_autoptr(GBytes) reply = serve_unary(method, target, request, err);
    return sandbox_check_here(target, reply != NULL, err) && stream_send(call->stream, reply, err);
}

struct leader {
    const char *cluster_id;
    uint64_t term;
};

static bool follow(void *arg, GError **err)
{
    const struct leader *leader = arg;

    return records_follow(leader->cluster_id, leader->term, err);
}

static bool on_linked(const char *cluster_id, uint64_t term, void *unused, GError **err)
{
    /* A stranger would find no record of any sandbox here, and have them all removed. */
    if (!fiber_offload(follow, &(struct leader){ cluster_id, term }, err))
        return false;
    if (!registration_send(err))
        return false;
    registered = true;
    audit_link(scheduler_ask);
    waitq_wake(&first_link);
    return true;
}

static void on_unlinked(void *unused)
{
    idle_hold(true);
}

bool service_start(const char *listen, const char *advertise, const char *const *schedulers,
                   identity *own, GError **err)
{
    static struct uplink_config link;
    struct rpc_server *server;

    if (!g_str_has_suffix(own->name, NODE_IDENTITY_SUFFIX))
        return fail(err, CODE_INVALID_ARGUMENT, "the identity %s is not a node's", own->name);
    node_name = g_strndup(own->name, strlen(own->name) - strlen(NODE_IDENTITY_SUFFIX));
    link = (struct uplink_config){ schedulers, own, .linked = on_linked, .unlinked = on_unlinked,
                                   .serve = serve_scheduler };
    if (!(server = rpc_server_start(&(struct rpc_server_config){ listen, own, serve_api }, err)) ||
        !scheduler_dial(&link, own, err))
        return false;
    registration_set_address(advertise ?: rpc_server_address(server));
    reports_start();
    companions_start(own);
    egress_config_start(schedulers);
    while (!registered)
        waitq_wait(&first_link, NULL);
    return true;
}
