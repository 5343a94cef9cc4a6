#include "nodeagent/companions/reach.h"

#include "common/base/marks.h"
#include "common/base/screen.h"
#include "common/network/companion.h"
#include "common/rpc/nodes.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/network/gateway_process.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/visit.h"

/* A companion may be moved or stored between the scheduler's answer and its use. */
#define TRIES_MAX 3
/* So that a guest's connections, however many, cost the scheduler little. */
#define FRESH_MS 2000

static const identity *own_identity;
static GHashTable *neighbours;

/* The scheduler's last answer. It is kept with the sandbox that is here. */
struct heard {
    PbCompanionRoute *route;
    int64_t fresh_until_ms;
};

static void heard_free(void *heard)
{
    pb_free(((struct heard *)heard)->route);
    g_free(heard);
}

static void keep(sandbox *here, const char *key, const PbCompanionRoute *route)
{
    struct heard heard = { pb_copy(route), now_ms() + FRESH_MS };

    /* Some are then of companions that have ended. */
    if (g_hash_table_size(here->routes) > COMPANIONS_MAX * COMPANION_PORTS_MAX)
        g_hash_table_remove_all(here->routes);
    g_hash_table_insert(here->routes, g_strdup(key), g_memdup2(&heard, sizeof heard));
}

/* An old answer serves while no scheduler does. */
static PbCompanionRoute *find_route(sandbox *here, const PbCompanionQuery *query, bool in_doubt,
                                    GError **err)
{
    g_autofree char *key = g_strdup_printf("%s %s %u", query->sandbox, query->host, query->port);
    g_autoptr(GError) error = NULL;

    if (!here->routes)
        here->routes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, heard_free);
    const struct heard *last = g_hash_table_lookup(here->routes, key);
    if (last && !in_doubt && now_ms() < last->fresh_until_ms)
        return pb_copy(last->route);

    PbCompanionRoute *route = scheduler_ask(METHOD_FIND_COMPANION, query, &error);
    if (error_code(error) == CODE_UNAVAILABLE && (last = g_hash_table_lookup(here->routes, key)))
        route = pb_copy(last->route);
    if (route)
        keep(here, key, route);
    else
        fail_with(err, error);
    if (error_code(error) == CODE_NOT_FOUND)
        g_hash_table_remove(here->routes, key);
    return route;
}

static bool screen(GBytes *reply, void *unused, GError **err)
{
    return pb_screen(PB_TYPE(PortData), reply, NULL) ||
           fail(err, CODE_INTERNAL,
                "the companion sent a malformed reply; if this goes on, destroy the sandbox");
}

/* Takes the call, which may be NULL, and gives it back once it has been answered. */
static stream *begin(stream *opened, const void *first, GError **err)
{
    g_autoptr(stream) onward = opened;
    g_autoptr(GBytes) reply = NULL;

    if (!onward)
        return NULL;
    /* If the call is already over, receiving says why. */
    stream_send_pb(onward, first, NULL);
    return stream_recv(onward, &reply, err) &&
                   (reply || fail(err, CODE_INTERNAL, "the companion gave no reply"))
               ? g_steal_pointer(&onward)
               : NULL;
}

static stream *open_there(const PbCompanionRoute *route, const PbCompanionQuery *query,
                          GError **err)
{
    rpc_client *client =
        rpc_client_of_node(neighbours, own_identity, route->node, route->node_address, err);
    PbCompanionQuery first = *query;

    first.companion = route->id;
    first.wake = false;
    return client ? begin(rpc_open(client, METHOD_REACH_COMPANION, NULL, err), &first, err) : NULL;
}

/* `peer` is the node that asks, or NULL for this one's gateway. */
static stream *open_onward(const PbCompanionQuery *query, const char *peer, bool in_doubt,
                           visit *during, GError **err)
{
    sandbox *known = own_identity ? sandbox_find(peer ? query->companion : query->sandbox) : NULL;
    g_autoptr(sandbox) here = known ? sandbox_ref(known) : NULL;
    g_autoptr(PbCompanionRoute) route = here ? find_route(here, query, in_doubt, err) : NULL;
    PbPortData first = PB_INIT(PortData);

    if (here && !route)
        return NULL;
    bool rightful = route && g_str_equal(route->from_node, peer ?: node_name);
    if (rightful && !peer && !g_str_equal(route->node, node_name))
        return open_there(route, query, err);
    sandbox *companion = rightful ? sandbox_find(route->id) : NULL;
    if (!companion || companion->placement->epoch != route->epoch) {
        fail(err, CODE_NOT_FOUND, MISROUTED "the node %s has no such companion", node_name);
        return NULL;
    }
    *during = visit_begin(companion);
    first.port = query->port;
    return begin(visit_open(companion, METHOD_CONNECT_PORT, err), &first, err);
}

static bool serve(const char *peer, stream *call, GError **err)
{
    g_autoptr(PbCompanionQuery) query = stream_expect(call, PB_TYPE(CompanionQuery), err);
    bool asleep = false;

    for (int tries = 1; query; tries++) {
        g_auto(visit) during = { 0 };
        g_autoptr(GError) error = NULL;

        /* Only this node's own finding wakes a companion, not the word of whoever calls. */
        query->wake = asleep;
        g_autoptr(stream) onward = open_onward(query, peer, tries > 1, &during, &error);

        if (!error)
            return stream_send_pb(call, &(PbPortData)PB_INIT(PortData), err) &&
                   stream_pump(call, onward, screen, NULL, err);
        asleep = g_str_has_prefix(error->message, ASLEEP);
        if (tries == TRIES_MAX || !(asleep || g_str_has_prefix(error->message, MISROUTED)))
            return fail_with(err, error);
    }
    return false;
}

bool serve_reach_companion(sandbox *target, stream *call, GError **err)
{
    return serve(NULL, call, err);
}

bool companions_serve_peer(const char *peer, stream *call, GError **err)
{
    if (!peer || !g_str_has_suffix(peer, NODE_IDENTITY_SUFFIX))
        return fail(err, CODE_PERMISSION_DENIED, "only a node may reach a companion");
    g_autofree char *name = g_strndup(peer, strlen(peer) - strlen(NODE_IDENTITY_SUFFIX));

    return serve(name, call, err);
}

static bool serve_gateway(const struct method *method, stream *call, GError **err)
{
    return method->id == METHOD_REACH_COMPANION
               ? serve_reach_companion(NULL, call, err)
               : fail(err, CODE_UNIMPLEMENTED, "a node does not serve %s to its gateway",
                      method->path);
}

void companions_attend_gateway(void)
{
    gateway_process_serve_with(serve_gateway);
}

void companions_start(const identity *own)
{
    own_identity = own;
    neighbours = g_hash_table_new(g_str_hash, g_str_equal);
}
