/* A sandbox that is being created, retired or ended, and the calls that wait for that. */
#pragma once

#include "scheduler/core/call.h"

struct change {
    GList link; /* in core.changes */
    bool ending, retiring;
    unsigned writes;     /* not yet committed */
    uint64_t place_call; /* 0 unless a Place is awaited */
    uint32_t place_link;
    GSList *refused; /* nodes */
    /* As in its blueprint. */
    char *digest;
    PbSavedStart *start;
    bool only_there;

    call *creator;
    int64_t wait_until_ms; /* for room, if the nodes refuse */
    GQueue joiners;        /* served again once it is created; they share the creator's failure */
    GError *failure;       /* why it is ending before it was created */
    GQueue destroyers;     /* held until it is gone */
    GQueue successors;     /* served again when it is gone or retired */
};

/* Begins one, unless it has one. */
struct change *change_of(core *c, struct sandbox *sandbox);

void change_free(core *c, struct sandbox *sandbox);

/* A write that the change waits for. Takes the record; NULL deletes. */
void change_write(core *c, struct sandbox *sandbox, GBytes *record);

void change_stop_awaiting_place(core *c, struct change *change);

/* Answers its calls if it waits for neither a write nor its node. The sandbox may then be gone. */
void change_finish_if_done(core *c, struct sandbox *sandbox);

/* Takes the failure, which is what its creator is told, if it still has one. */
void change_to_ending(core *c, struct sandbox *sandbox, GError *failure);

/* Such a failure. `how` is "expired" or the like. */
GError *ended_early(const char *how);

void change_fail_for_stall(core *c, struct change *change);
