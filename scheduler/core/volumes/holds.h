/* What the files of this folder share. */
#pragma once

#include "scheduler/core/document.h"
#include "scheduler/core/volumes/volumes.h"

/* Leads from a sandbox's id to the records whose holds name it. */
struct writer {
    char *id, *tenant;
    GPtrArray *names;
    bool closing;  /* its node has said that it is saving the last writes */
    bool removing; /* its node has been asked to let go of it */
    int64_t retry_ms;
    GList link; /* in volumes.round */
};

/* A call to a node: a writer's Remove, or a SaveVolumes for `caller`. */
struct errand {
    uint64_t call_id;
    char *writer;
    call *caller;
};

/* A state that a node is fetching for a private copy, whatever becomes of its volume. */
struct loan {
    char *tenant;
    PbSavedState *state;
    int64_t until_ms;
};

struct volumes {
    GHashTable *writers; /* by id */
    GQueue round;        /* of writers, in the order in which they are next looked at */
    GHashTable *errands; /* by call id */
    GHashTable *loans;   /* by tenant and digest */
};

/* NULL if there is none, or the caller may not see it. */
const PbDocument *volume_find(const core *c, const call *from, const char *name);
bool fail_no_volume(const char *name, GError **err);

/* That the sizes of a tenant's volumes, and so much more, are within its quota on storage. */
bool volumes_check_sizes(const core *c, const struct tenant *tenant, uint32_t more_mib,
                         GError **err);

/* NULL if it was deleted with its tenant. */
const PbDocument *writer_volume(const core *c, const struct writer *self, unsigned index);

/* Stores it with this hold and state, either of which may be NULL. */
void volume_update(core *c, const PbDocument *volume, const PbVolumeHold *hold,
                   const PbSavedState *state);

/* NULL unless the hold's sandbox has a record, and is not final. */
struct sandbox *hold_sandbox(const core *c, const PbVolumeHold *hold);

/* Ends its holds, and frees it. */
void writer_release(core *c, struct writer *self);

/*
 * Whether a volume has no writer, or with `sharing`, none that is about to save its last writes.
 * With *ready left unset, the call waits for that. It waits for a living writer until until_ms.
 */
bool volume_await(core *c, call *from, const char *name, bool sharing, int64_t until_ms,
                  bool *ready, GError **err);

void errand_start(core *c, const struct node *node, enum method_id method, const void *request,
                  const char *writer, call *caller);

/* Answers a SyncVolume whose node has done its part. */
void sync_finish(core *c, call *from);
