/*
 * The node's copies of templates from the store, and the files that join a template's layers into
 * one disk. Past its limit it drops what was used longest ago, but nothing that a sandbox rests on.
 */
#pragma once

#include "nodeagent/storage/catalog.h"

struct cache_config {
    uint64_t limit_mib;
    uint64_t disk_reserve_mib;
    /* The digest of each sandbox's template, in any state. The list is freed, and nothing in it. */
    GList *(*in_use)(void);
};

bool cache_open(const struct cache_config *given, GError **err);

/* Makes the template's root ready to open. A copy that has begun is finished, even if late. */
bool cache_fetch(const struct template *template, GError **err);

/* Spares fetching a layer that is in the image folder. */
void cache_link(const PbTemplateLayer *layer, const char *path);
