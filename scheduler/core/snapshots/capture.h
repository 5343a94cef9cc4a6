/* Having a node save a sandbox, for a snapshot or a fork. */
#pragma once

#include "scheduler/core/call.h"

/* Borrows the record, which lacks a state if there is an error. */
typedef void (*captured_fn)(core *c, void *arg, PbSnapshotRecord *record, const GError *error);

struct capture_wish {
    bool disk_only, store;
    captured_fn done; /* runs once, perhaps at once, and whatever becomes of the sandbox */
    void *arg;
};

GHashTable *captures_new(void);

/* Finds a sandbox that can be captured now. With *found left unset, the call waits for that. */
bool capture_find(core *c, call *from, const char *target, struct sandbox **found, GError **err);

void capture_begin(core *c, const call *from, const struct sandbox *sandbox,
                   struct capture_wish wish);

/* See snapshots_follow_network. */
void captures_follow_network(core *c, const struct sandbox *sandbox);

/* Does nothing for the id of another kind of call. */
void capture_answered(core *c, const struct event *event);
