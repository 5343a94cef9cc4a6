/* One import's folder and uid, and the runs of paddock-import there. */
#pragma once

#include "nodeagent/templates/make.h"

typedef struct scratch scratch;

/* Removes what an earlier process left. */
bool scratches_open(GError **err);

scratch *scratch_new(template_progress_fn progress, void *arg, GError **err);

/* Waits. Accepts NULL. */
void scratch_free(scratch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scratch, scratch_free)

/* Does one step. `archive` is a descriptor, or -1. */
PbImportResult *scratch_run(scratch *self, const PbImportJob *job, int archive, GError **err);

/* The file KIND.NUMBER, between steps: a new one for a step to read, or one that a step made. */
int scratch_create(const scratch *self, const char *kind, size_t number, GError **err);
int scratch_open(const scratch *self, const char *kind, size_t number, GError **err);
