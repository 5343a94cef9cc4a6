/* The guests' resolver. A name that the policy does not allow is asked of nobody. */
#pragma once

#include "nodeagent/gateway/flow.h"

/* Answers a query that came in a datagram. Does not wait. */
void lookup_start(guest *owner, const struct ends *ends, const void *data, size_t size);

/* Serves a flow whose `client` is set: DNS over TCP. */
void lookup_serve_connection(flow *self);

/* For a query that the firewall refused. */
void lookup_report_refusal(guest *owner, const query *asked, const char *reason);
