/* One sync of a workspace: what its steps share. */
#pragma once

#include "api/workspace/ignore.h"
#include "api/workspace/index.h"
#include "api/workspace/workspace.h"

/*
 * Lost in a crash, a fetched file would look to the next sync as if the user had emptied it. This
 * many are flushed one by one, and any more with their whole file system.
 */
#define FLUSHED_SINGLY 16

struct sync {
    const struct peer *peer;
    workspace_index *index;
    int root;
    ignore *rules;
    struct sync_report *report;
    uint64_t room; /* for the bytes that may still come */
    unsigned landed;
    bool unmarked; /* the index has learnt of changes since the sandbox was last marked */
    bool refused;  /* the sandbox had changed something that a push meant to */
};

/* Brings the sandbox's changes here. */
bool sync_fetch(struct sync *self, GError **err);

/* Sends the local changes. With `last`, it reports what the sandbox refuses. */
bool sync_push(struct sync *self, bool last, GError **err);

/* Has the sandbox record that it got this far, if a push has not. See SyncMark. */
bool sync_mark(struct sync *self, GError **err);

void sync_note(struct sync *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A number for entry.seen that no entry has. */
unsigned sync_next_pass(void);
