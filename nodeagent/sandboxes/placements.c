#include "nodeagent/sandboxes/handlers.h"

static PbNothing *nothing(void)
{
    return pb_copy(&(PbNothing)PB_INIT(Nothing));
}

PbNothing *serve_place(sandbox *target, const PbPlacement *request, GError **err)
{
    return sandbox_place(request, err) ? nothing() : NULL;
}

PbNothing *serve_remove(sandbox *target, const PbRemoveRequest *request, GError **err)
{
    sandbox *known = sandbox_find(request->id);

    if (known && known->placement->epoch <= request->epoch)
        sandbox_end(known);
    return nothing();
}
