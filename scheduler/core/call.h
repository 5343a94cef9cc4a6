/* The calls that we serve. */
#pragma once

#include "scheduler/core/state.h"

/* It is counted: each list that it waits in holds a reference. */
typedef struct call {
    uint32_t link;
    uint64_t id;
    const struct method *method;
    void *request;
    char *key_id, *call_id, *request_id;
    int64_t first_ms;    /* when its first try was sent */
    int64_t deadline_ms; /* a little before its caller's, so that an answer can get there */
    bool retried;        /* an earlier try may have done the work */

    /* Set by authorize, and good only until the handler returns. */
    const PbKeyRecord *key;
    struct tenant *tenant;

    GBytes *reply; /* what call_release answers */
    unsigned holds;
    GPtrArray *found;      /* ids, from a search that takes several ticks */
    int64_t searched_us;   /* how far that has got */
    bool polled;           /* it has waited for an event */
    uint64_t polled_to;    /* the last that it has looked at */
    struct waiter *waiter; /* while it is in the queue */
    bool refused;          /* by the nodes that were tried */
    bool answered, abandoned;

    /* Of an inner call, which has no link: its answer stays in `reply` or here. */
    GError *failure;
    const struct source *source; /* what it is to copy */
} call;

call *call_new(const struct event *event);

/* One that the core makes of itself, on behalf of another call's key. */
call *call_new_inner(const call *outer, enum method_id method, const void *request,
                     const char *call_id);

call *call_ref(call *self);
void call_unref(void *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(call, call_unref)

/* Runs its handler, after authorizing it if its method has a role. */
void call_serve(core *c, call *self);

/* Only the first answer counts. A NULL reply is an empty message. Returns true. */
bool call_reply(core *c, call *self, const void *reply);
void call_fail(core *c, call *self, const GError *error);

/* It is answered with what was promised, or an empty message, when its last hold is released. */
void call_promise(call *self, const void *reply);
call *call_hold(call *self);
void call_release(core *c, call *self);

/* Whether this is a retry of a call that was first sent before something was created. */
bool call_precedes(const core *c, const call *self, int64_t created_us);

/* Adds it to a list, and returns true. */
bool call_wait(GQueue *list, call *self);

/* These empty the list. What is resumed is served again as this step ends. */
void calls_fail(core *c, GQueue *list, const GError *error);
void calls_resume(core *c, GQueue *list);

/* For lists of calls that are held. */
void calls_release(core *c, GQueue *list);
