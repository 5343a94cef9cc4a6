#include "nodeagent/auditing.h"

#include "common/audit/audit.h"
#include "common/link/uplink.h"
#include "nodeagent/host/view.h"
#include "nodeagent/sandboxes/sandbox.h"
#include "nodeagent/service.h"

static void complete(struct audit_note *note)
{
    const sandbox *known = sandbox_find(note->sandbox);

    if (!known)
        return;
    note->name = known->placement->name;
    note->tenant_created_us = known->placement->tenant_created_us;
}

bool auditing_start(const identity *own, GError **err)
{
    return audit_start(&(struct audit_config){ own, PRIVATE_DIR "/audit", .complete = complete },
                       err);
}

static void *ask(enum method_id method, const void *request, GError **err)
{
    return uplink_call_pb(service_link(), method, NULL, request, err);
}

void auditing_link(void)
{
    audit_link(ask);
}
