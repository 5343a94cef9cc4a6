/* What the gateway says to its node, in the order in which it was said. */
#pragma once

#include "common/base/method.h"
#include "common/loop/stream.h"

/* Sends it all, until the call fails or the fiber is cancelled. */
void news_send(stream *call);

/* These do not wait. Events are dropped if the node falls far behind. */
void news_event(const PbEgressEvent *event);
void news_done(const GError *failure);

/* Whether one of Paddock's programs listens on that port of this machine, or the node cannot say.
 */
bool news_ask_is_own_port(uint16_t port);
void news_hear_ports(const PbOwnPorts *heard);
