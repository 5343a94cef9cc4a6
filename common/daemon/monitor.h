/* What Prometheus and load balancers ask of a program: /metrics, /healthz and /readyz. */
#pragma once

#include "common/http/exchange.h"

/*
 * Says what /readyz answers from now on: check fails with the reason why the program cannot serve,
 * and does not wait. Until this is called, the answer is that it is starting.
 */
void monitor_set_readiness(bool (*check)(GError **err));

/* Answers a request for /healthz or /readyz. False for any other, which it leaves alone. */
bool monitor_answer_probe(http_exchange *exchange);

/* Serves all three in plain HTTP, on any address: they hold nothing of tenants'. */
bool monitor_listen(const char *address, GError **err);
