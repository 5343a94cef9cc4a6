/* The cluster's network settings, as `paddock up` takes them. */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/options/command.h"

/* --dns and --reachable. */
extern const GOptionEntry local_network_options[];

/* Finds a mistake in them before there is a cluster to ask. */
bool local_network_check(GError **err);

/* Calls nothing if neither was given. */
bool local_network_apply(client *api, GError **err);
