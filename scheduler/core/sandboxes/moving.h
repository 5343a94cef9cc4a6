/* What the two halves of a move share: move.c gets the sandbox parked, and arrival.c starts it. */
#pragma once

#include "scheduler/core/sandboxes/move.h"

enum goal {
    PAUSE,
    RESUME,
    WAKE,
    LEAVE,
    ROLL_BACK
};

/* Counted: a write that it waits for holds it too. */
struct move {
    GList link;              /* in core.moves.all */
    struct sandbox *sandbox; /* NULL once it is over */
    enum goal goal;
    call *cause; /* may be NULL */
    GQueue waiters;
    PbSavedStart *target; /* NULL for the state that it is parked in */
    bool disk_only;
    bool was_running;
    struct node *home;
    GSList *refused; /* nodes */
    GError *failure; /* the first, which is what its cause is told */

    uint64_t call_id; /* 0 unless an answer is awaited */
    enum method_id asked;
    uint32_t asked_on;
    void (*next)(core *c, struct move *self); /* after the commit that is awaited */
};

void move_finish(core *c, struct move *self);
void move_once_committed(core *c, struct move *self, void (*next)(core *c, struct move *self));
void move_note_failure(struct move *self, const GError *error);
void move_await_answer(core *c, struct move *self, enum method_id method, uint64_t call_id);
const char *move_request_id(const struct move *self);

/* Whether a leader that finds it parked is to wake it. */
void move_set_rouse(core *c, struct sandbox *sandbox, bool rouse);

struct node *arrival_choose(core *c, const struct sandbox *sandbox, const struct origin *from,
                            const GSList *refused, GError **err);

/* It is parked. */
void arrival_begin(core *c, struct move *self);

/* `sure` says that the node itself has answered the Place. */
void arrival_answered(core *c, struct move *self, const GError *error, bool sure);
