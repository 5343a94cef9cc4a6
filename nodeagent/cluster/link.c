#include "nodeagent/cluster/link.h"

char *node_name;

static struct uplink *scheduler;

bool scheduler_dial(const struct uplink_config *config, identity *own, GError **err)
{
    if (!(scheduler = uplink_start(config, err)))
        return false;
    uplink_renew(scheduler, own);
    return true;
}

void *scheduler_ask(enum method_id method, const void *request, GError **err)
{
    return uplink_call_pb(scheduler, method, NULL, request, err);
}

bool scheduler_is_linked(GError **err)
{
    return uplink_is_up(scheduler) ||
           fail(err, CODE_UNAVAILABLE, "the node has no link to a scheduler");
}
