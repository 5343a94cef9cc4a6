/* The document that an operator sets for a tenant. It reaches nodes with each sandbox's network. */
#include "common/policy/charter.h"
#include "scheduler/core/document.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/policy/bounds.h"
#include "scheduler/core/tenants/tenant.h"

#define DOCUMENT_NAME "policy"

const char *tenant_policy(const core *c, const struct tenant *tenant)
{
    const PbDocument *found =
        document_find(c, tenant->name, PB_DOCUMENT_TENANT_POLICY, DOCUMENT_NAME);

    return found ? found->tenant_policy->policy : "";
}

bool handle_get_tenant_policy(core *c, call *from, const PbGetTenantPolicyRequest *request,
                              GError **err)
{
    const struct tenant *tenant = tenant_named(c, from, request->tenant, err);
    PbTenantPolicy reply = PB_INIT(TenantPolicy);

    if (!tenant)
        return false;
    reply.policy = (char *)tenant_policy(c, tenant);
    return call_reply(c, from, &reply);
}

bool handle_set_tenant_policy(core *c, call *from, const PbSetTenantPolicyRequest *request,
                              GError **err)
{
    const struct tenant *tenant = tenant_named(c, from, request->tenant, err);
    PbTenantPolicy stored = PB_INIT(TenantPolicy);
    g_autoptr(charter) checked = NULL;

    if (!tenant || !tenant_check_living(tenant, err) ||
        !charter_find(request->policy, &checked, err) ||
        (checked && !charter_check_binding(checked, err)) || !check_store(c, err))
        return false;
    if (fleet_is_gathering(c))
        return call_wait(&c->later, from);
    stored.policy = request->policy;
    (checked ? store_document : erase_document)(
        c, DOCUMENT(tenant->name, DOCUMENT_NAME, TENANT_POLICY, tenant_policy, &stored));
    stored.pending_sandboxes = egress_resend(c, tenant, NULL, NULL, from);
    return reply_when_stored(c, from, &stored);
}
