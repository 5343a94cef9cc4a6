/* Calls into a sandbox's guest on its tenant's behalf. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* A sandbox is not idle while one of these lasts: g_auto(visit) during = visit_begin(target); */
typedef struct {
    sandbox *of;
} visit;

visit visit_begin(sandbox *target);
void visit_end(visit *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(visit, visit_end)

/* Starts a call, having woken the sandbox if it was paused or stopped. */
stream *visit_open(sandbox *target, enum method_id method, GError **err);

/* For a call that failed: says so if the sandbox stopped, or was paused or destroyed. Always false.
 */
bool visit_explain(const sandbox *target, const GError *cause, const char *during, GError **err);

/* Serves a public method that is routed to the guest. Each reply is screened. */
bool visit_relay(sandbox *target, const struct method *method, stream *call, GError **err);
