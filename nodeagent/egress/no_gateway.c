/* With no gateway, any network but none is refused. */
#include "common/policy/in_force.h"
#include "nodeagent/network/gateway.h"

bool gateway_start(gateway_event_fn on_event, GError **err)
{
    return true;
}

bool gateway_configure(const PbGatewayConfig *config, GError **err)
{
    return true;
}

bool gateway_apply(int slot, const PbEgress *egress, GError **err)
{
    return !egress_is_open(egress) || fail(err, CODE_UNIMPLEMENTED, "this node has no gateway");
}

void gateway_clear(int slot)
{
}
