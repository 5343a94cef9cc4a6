/* The node's side of its gateway: keeps it running, and keeps it and the firewall in step. */
#pragma once

#include "common/base/method.h"

/* Is told of each decision, the firewall's refusals too. Runs on the loop, and must not wait. */
typedef void (*gateway_event_fn)(const PbEgressEvent *event);

/* Each new gateway process is given all that was configured and applied. */
bool gateway_start(gateway_event_fn on_event, GError **err);

bool gateway_configure(const PbGatewayConfig *config, GError **err);

/*
 * Changes what the guest in that slot may do, in one step. Once it returns, the connections that
 * are no longer allowed have been cut. If it fails, nothing passes.
 */
bool gateway_apply(int slot, const PbEgress *egress, GError **err);

/* Nothing passes any more, and the slot's next guest inherits nothing. */
void gateway_clear(int slot);
