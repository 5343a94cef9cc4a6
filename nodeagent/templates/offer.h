/* The templates that the node offers, which may be rebuilt while it runs. */
#pragma once

#include "nodeagent/storage/catalog.h"

/* Finds this build's paddock-guest. Call it while still in the host's mount namespace. */
void templates_locate(void);

/* Gives the default one. */
const struct template *templates_open(GError **err);

struct templates_config {
    uint64_t cache_mib;
    uint64_t image_max_mib; /* of one imported image */
};

/* Gets ready to fetch and to import them. */
bool templates_keep(const struct templates_config *config, uint64_t disk_reserve_mib, GError **err);

/* Keeps this many guests of the default one warm, and announces each new build. */
bool templates_follow(uint32_t warm, bool (*announce)(GError **err), GError **err);
