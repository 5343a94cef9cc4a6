/* Asking for things to be done. */
#pragma once

#include "scheduler/core/state.h"

/* A call that we serve. It is counted: each list that it waits in holds a reference. */
typedef struct call {
    uint32_t link;
    uint64_t id;
    const struct method *method;
    void *request;
    char *key_id;
    char *request_id;
    bool answered;
} call;

call *call_new(const struct event *event);
call *call_ref(call *self);
void call_unref(void *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(call, call_unref)

/* Only the first answer counts. A NULL reply is an empty message. Returns true. */
bool call_reply(core *c, call *self, const void *reply);
void call_fail(core *c, call *self, const GError *error);

/* Adds it to a list, and returns true. */
bool call_wait(GQueue *list, call *self);

/* These two empty the list. */
void calls_fail(core *c, GQueue *list, const GError *error);
void calls_retry(core *c, GQueue *list);

/* Runs its handler. */
void call_serve(core *c, call *self);

/* Gives the id that its EVENT_ANSWER will have. */
uint64_t ask_node(core *c, const struct node *node, enum method_id method, const void *request,
                  const char *request_id, int64_t timeout_ms);

/* Tells the API servers to drop the routes in core.forgotten. */
void flush_forgotten(core *c);

void drop_link(core *c, uint32_t link);
void note(core *c, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What follows a write's commit. Any of it may be NULL. */
struct write {
    void (*committed)(core *c, void *arg);
    void *arg;
    GDestroyNotify discard; /* frees arg if the commit never comes */
    call *call;             /* is answered, or fails if the store stalls first */
};

/* Takes the key and the value; see ACTION_WRITE. */
void write_record(core *c, char *key, GBytes *value, struct write then);
void writes_committed(core *c, size_t count);
void writes_stalled(core *c);
void write_discard(void *write);
