/* The clusters that a user has logged in to: one file, paddock/clusters in their config folder. */
#pragma once

#include "api/cli/client/endpoint.h"

typedef struct saved saved;

/* With no file, there are none. */
saved *saved_read(GError **err);

/* The same, keeping other changes out until it is freed. */
saved *saved_edit(GError **err);
bool saved_write(const saved *self, GError **err);

void saved_free(saved *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(saved, saved_free)

char **saved_names(const saved *self);
endpoint *saved_get(const saved *self, const char *name, GError **err);
void saved_put(saved *self, const endpoint *cluster);
void saved_remove(saved *self, const char *name);

/* LOCAL_CLUSTER if none is current. It lasts as long as the process. */
const char *saved_current(const saved *self);
void saved_set_current(saved *self, const char *name);
