/* The node's place in its cluster: its name, and its link to the scheduler. */
#pragma once

#include "common/link/uplink.h"

/* As its certificate has it. */
extern char *node_name;

/* Keeps the pointers, and renews the identity over the link. */
bool scheduler_dial(const struct uplink_config *config, identity *own, GError **err);

/* Free the reply with pb_free. */
void *scheduler_ask(enum method_id method, const void *request, GError **err);

bool scheduler_is_linked(GError **err);
