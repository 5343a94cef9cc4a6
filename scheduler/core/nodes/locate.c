#include "scheduler/core/nodes/locate.h"

#include "common/base/process_id.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/pause.h"
#include "scheduler/core/sandboxes/sandbox.h"

static const struct node *find_tagged(const core *c, uint64_t tag, GError **err)
{
    const struct node *found = NULL;

    for (unsigned i = 0; i < c->node_list->len; i++) {
        const struct node *node = c->node_list->pdata[i];

        if (node_tag_of(node->name) != tag || !node->counted || !node->record->facts)
            continue;
        if (found) {
            fail(err, CODE_FAILED_PRECONDITION,
                 "two nodes' names give the same process ids; ask an operator to remove one");
            return NULL;
        }
        found = node;
    }
    if (!found)
        fail(err, CODE_NOT_FOUND, NO_SUCH_PROCESS);
    return found;
}

bool reply_with_viewer(core *c, call *to, PbAcquireResponse route)
{
    PbViewer viewer = PB_INIT(Viewer);

    viewer.tenant = to->tenant->name;
    viewer.tenant_created_us = to->tenant->record->created_us;
    viewer.sees_all = to->key->role != PB_ROLE_MEMBER;
    viewer.name = to->key->name;
    route.viewer = &viewer;
    return call_reply(c, to, &route);
}

/* While a sandbox lives, its processes go where it goes. */
static struct sandbox *find_living(const core *c, const call *from)
{
    const PbAcquireRequest *request = from->request;
    const struct sandbox *tagged = g_hash_table_lookup(c->by_tag, request->sandbox_tag);
    struct sandbox *found = tagged ? sandbox_find(c, from, tagged->id) : NULL;

    return found && !found->change && !sandbox_is_final(found) ? found : NULL;
}

bool locate_node(core *c, call *from, uint64_t tag, GError **err)
{
    struct sandbox *living = find_living(c, from);

    if (living && living->move)
        return lifecycle_await(c, from, living, err);
    if (living)
        return sandbox_awaits_node(c, living) ? call_wait(&c->later, from)
                                              : pause_route(c, from, living, err);
    const struct node *node = find_tagged(c, tag, err);
    PbAcquireResponse reply = PB_INIT(AcquireResponse);
    PbSandbox place = PB_INIT(Sandbox);

    if (!node)
        return false;
    if (node->counted == PB_NODE_STATE_LOST)
        return fail(err, CODE_DATA_LOSS,
                    "the process was lost with its node, as was its log; run it again");
    place.node = node->name;
    reply.sandbox = &place;
    reply.node_address = node->record->facts->address;
    return reply_with_viewer(c, from, reply);
}
