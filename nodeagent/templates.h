/* The templates that the node offers, which may be rebuilt while it runs. */
#pragma once

#include "nodeagent/storage/catalog.h"

/* Finds this build's paddock-guest. Call it while still in the host's mount namespace. */
void templates_locate(void);

/* Gives the default one. */
const struct template *templates_open(GError **err);

/* Keeps this many guests of the default one warm, and tells the scheduler of each new build. */
bool templates_follow(uint32_t warm, GError **err);
