/* Putting a new sandbox on a node: the record's write and the node's Place go out together. */
#pragma once

#include "scheduler/core/action.h"
#include "scheduler/core/nodes/placement.h"

/* An epoch is the leader's term, above a count of the sandbox's placements in that term. */
#define EPOCH_TERM_SHIFT 16

/* What to make; `name` and `affinity` are "" if it has none. */
struct blueprint {
    const char *name, *affinity;
    PbSettings *asked;    /* checked */
    PbSettings *settings; /* resolved */
    map *labels;
    PbTimers timers;        /* resolved */
    const PbLease *lease;   /* checked; may be NULL */
    PbCompanion *companion; /* checked; may be NULL */
    uint64_t token, request_hash;
    int64_t wait_until_ms;
    struct sandbox *replaces;       /* NULL, or the final sandbox that has the name */
    const PbTemplateInfo *template; /* once it is chosen */
    const char *digest;             /* NULL if each node has a build of its own */
    struct origin origin;
    bool network_inherited; /* so a ceiling that has been lowered caps it, and does not refuse it */
};

/* The call is answered when both the record and the node are done, or both are undone. */
void placing_begin(core *c, call *creator, const struct blueprint *plan, struct node *node);

/* Does nothing for the id of another kind of call. */
void placing_answered(core *c, uint64_t call_id, const GError *error);

uint64_t placing_next_epoch(const core *c, const struct sandbox *sandbox);

/* Asks its linked node to start it, from its template if `start` is NULL. Gives the call's id. */
uint64_t placing_send(core *c, const struct sandbox *sandbox, const PbSavedStart *start,
                      const char *request_id);
