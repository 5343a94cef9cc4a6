/*
 * Admitting creates, and the queue of those that wait for room or quota. Tenants take turns, one
 * sandbox a turn, and each tenant's own waiters go oldest first. Freed room is offered to the
 * waiters before any other call is served.
 *
 * A waiter that does not fit is passed by those that do. So that it is not passed for ever, room is
 * saved up for one waiter at a time: on one node for the cluster, and within each tenant's quotas.
 * So that this does not block the others for ever, spells of saving alternate with open spells,
 * and both double in length.
 */
#pragma once

#include "scheduler/core/sandboxes/placing.h"

#define WAIT_SECONDS_MAX 3600

/* Creates the sandbox, fails, or keeps the call to be served again. */
bool queue_admit(core *c, call *from, const struct blueprint *plan, GError **err);

/* If room has been freed. A long queue is left for the next tick, and new creates with it. */
void queue_serve(core *c);

/* Also ends the waits that are over. */
void queue_tick(core *c);

/* Does nothing for a call that is not in the queue. */
void queue_withdraw(core *c, call *from);

/* Its waiters leave, to be served again. */
void queue_dismiss(core *c, struct tenant *tenant);

/* Of struct size: the waiters that more nodes would let in, as far as their quotas go. */
GArray *queue_demand(const core *c);

void queue_clear(core *c);
