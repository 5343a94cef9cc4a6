/*
 * Creating and ending sandboxes. To create, the record's write and the node's Place go out
 * together. To end, the record is deleted first, so that a crash cannot bring the sandbox back;
 * until that is committed the sandbox keeps its name.
 */
#pragma once

#include "scheduler/core/action.h"

struct change {
    GList link; /* in core.changes */
    bool ending;
    unsigned writes;     /* not yet committed */
    uint64_t place_call; /* 0 unless a Place is awaited */
    uint32_t place_link;
    GSList *refused; /* nodes */
    bool let_go;     /* the node is known not to hold it */

    call *creator;
    GQueue joiners;    /* served again once it is created; they share the creator's failure */
    GError *failure;   /* why it is ending before it was created */
    GQueue destroyers; /* answered when it is gone */
    GQueue successors; /* served again when it is gone */
};

/* What to make; `name` and `affinity` are "" if it has none. */
struct blueprint {
    struct tenant *tenant;
    const char *name, *affinity;
    bool ephemeral;
    PbSettings *settings; /* resolved */
};

/* The call is answered when both the record and the node are done, or both are undone. */
bool lifecycle_create(core *c, call *creator, const struct blueprint *plan, GError **err);

/* Good in any state. The destroyer is a DestroySandbox call, or NULL. */
void lifecycle_end(core *c, struct sandbox *sandbox, call *destroyer);

/* Its node does not hold it, and never will again. */
void lifecycle_let_go(core *c, struct sandbox *sandbox);

/* Does nothing for the id of another kind of call. */
void lifecycle_placed(core *c, uint64_t call_id, const GError *error);

/* Fails every call that waits for a write. */
void lifecycle_stalled(core *c);

/* Answers an Acquire or a CreateSandbox, and returns true. */
bool reply_with_sandbox(core *c, call *to, const struct sandbox *sandbox, bool created);

void change_free(core *c, struct sandbox *sandbox);
