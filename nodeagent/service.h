/* The node's two doors: its link to the scheduler, and its port for API servers. */
#pragma once

#include "common/link/uplink.h"

/* Each is KEY=VALUE; the list may be NULL. Call it first. */
bool service_set_labels(const char *const *pairs, GError **err);

/* Tells the scheduler what the node is and holds. Each new link does this by itself. */
bool service_register(GError **err);

/* For other calls to the scheduler. */
struct uplink *service_link(void);

bool service_is_linked(GError **err);

/* Keeps its arguments; advertise may be NULL. Returns once the scheduler knows the node. */
bool service_start(const char *listen, const char *advertise, const char *const *schedulers,
                   identity *own, GError **err);
