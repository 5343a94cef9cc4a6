#include "scheduler/core/nodes/locate.h"

#include "common/base/process_id.h"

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

bool locate_node(core *c, call *from, uint64_t tag, GError **err)
{
    const struct node *node = find_tagged(c, tag, err);
    PbAcquireResponse reply = PB_INIT(AcquireResponse);
    PbSandbox place = PB_INIT(Sandbox);
    PbViewer viewer = PB_INIT(Viewer);

    if (!node)
        return false;
    if (node->counted == PB_NODE_STATE_LOST)
        return fail(err, CODE_DATA_LOSS,
                    "the process was lost with its node, as was its log; run it again");
    viewer.tenant = from->tenant->name;
    viewer.tenant_created_us = from->tenant->record->created_us;
    viewer.sees_all = from->key->role != PB_ROLE_MEMBER;
    viewer.name = from->key->name;
    place.node = node->name;
    reply.sandbox = &place;
    reply.node_address = node->record->facts->address;
    reply.viewer = &viewer;
    return call_reply(c, from, &reply);
}
