#include "api/server/forget.h"

#include "api/server/admission.h"
#include "api/server/handlers.h"
#include "api/server/nodes.h"
#include "api/server/routes.h"

void forget_everything(void)
{
    routes_forget_all();
    admission_forget(NULL);
}

GBytes *handle_forget(const PbCaller *caller, PbForgetRequest *request, GError **err)
{
    for (size_t i = 0; i < request->n_sandbox_ids; i++)
        routes_forget(request->sandbox_ids[i]);
    for (size_t i = 0; i < request->n_lost_nodes; i++)
        nodes_end_calls(request->lost_nodes[i]);
    if (request->n_lost_nodes > 0)
        routes_forget_all();
    if (request->n_key_ids > 0 || request->n_tenants > 0)
        admission_forget(request);
    return pb_pack(&(PbNothing)PB_INIT(Nothing));
}
