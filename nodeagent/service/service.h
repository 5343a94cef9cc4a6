/* The node's two doors: its link to the scheduler, and its port for API servers. */
#pragma once

#include "common/link/uplink.h"

/* Keeps its arguments; advertise may be NULL. Returns once the scheduler knows the node. */
bool service_start(const char *listen, const char *advertise, const char *const *schedulers,
                   identity *own, GError **err);
