#include "nodeagent/service/auditing.h"

#include "common/audit/audit.h"
#include "nodeagent/host/view.h"
#include "nodeagent/sandboxes/sandbox.h"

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
