/*
 * Getting sandboxes' networks to their nodes. A node stores none of it: it is told all again
 * whenever it registers, so what it missed while it was away needs no tracking.
 *
 * A change is sent once all writes so far are durable. Its call, which may be NULL, is held until
 * each linked node has enforced it, and fails if one cannot say so.
 */
#pragma once

#include "scheduler/core/call.h"

typedef bool (*settings_filter)(const PbSettings *settings, const void *arg);

/*
 * For those of the tenant's sandboxes that pass the filter, which is used at once and may be NULL.
 * Gives how many of them are on nodes that are cut off.
 */
unsigned egress_resend(core *c, const struct tenant *tenant, settings_filter affected,
                       const void *arg, call *from);

/* The call fails too if the node is cut off. */
void egress_resend_one(core *c, const struct sandbox *sandbox, call *from);

void egress_restate_everywhere(core *c, call *from);

/* Once its registration is answered. */
void egress_node_registered(core *c, const struct node *node);

/* Does nothing for the id of another kind of call. */
void egress_answered(core *c, uint64_t call_id, const GError *error);

GHashTable *deliveries_new(void);
