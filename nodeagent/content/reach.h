/* What a space's roots lead to. It reads only links, so it needs no key. */
#pragma once

#include "nodeagent/content/object.h"

typedef struct reach reach;

reach *reach_new(const struct space *space);
void reach_free(reach *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reach, reach_free)

/*
 * Follows these roots, given as stored_name, and looks again for what was missing the last time. An
 * entry that cannot be read might lead anywhere, so that is a failure.
 */
bool reach_follow(reach *self, const GArray *roots, GError **err);

bool reach_has(const reach *self, const stored_name *name);
