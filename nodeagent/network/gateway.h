/* The node's side of its gateway: keeps it running, and keeps it and the firewall in step. */
#pragma once

#include "common/base/method.h"

/* Is told of each decision, the firewall's refusals too. Runs on the loop, and must not wait. */
typedef void (*gateway_event_fn)(const PbEgressEvent *event);

/*
 * Call it once the node's guests have been recovered. Each new gateway process is given all that
 * was configured and applied, before this call too.
 */
bool gateway_start(gateway_event_fn on_event, GError **err);

/* Nothing passes until the first. */
bool gateway_configure(const PbGatewayConfig *config, GError **err);

/*
 * Changes what the guest in that slot may do, in one step. Once it returns, the connections that
 * are no longer allowed have been cut. If it fails, nothing passes.
 *
 * Call it for a sandbox with no network too, so that its refusals are told of. If the slot had no
 * network before, that does not wait.
 */
bool gateway_apply(int slot, const PbEgress *egress, GError **err);

/* Soon nothing passes any more, and the slot's next guest inherits nothing. Does not wait. */
void gateway_clear(int slot);
