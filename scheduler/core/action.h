/* Asking for things to be done. */
#pragma once

#include "scheduler/core/call.h"

/* Takes all that it points to. */
void emit(core *c, action what);

/* Gives the id that its EVENT_ANSWER will have. */
uint64_t ask_node(core *c, const struct node *node, enum method_id method, const void *request,
                  const char *request_id, int64_t timeout_ms);

/* For what the node's next registration would put right. Does nothing if it has no link. */
void tell_node(core *c, const struct node *node, enum method_id method, const void *request);

/* Has the API servers drop something: as this step ends, or once all writes so far are durable. */
void forget(core *c, enum forgotten kind, const char *name);
void forget_when_stored(core *c, enum forgotten kind, const char *name);
void flush_forgotten(core *c);

/* Gives the id of a call that is answered once the API server has had every Forget so far. */
uint64_t probe_api(core *c, const struct link *link);

void drop_link(core *c, uint32_t link);
void note(core *c, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The line that joins the API server's for that request to the node's. */
void note_placement(core *c, const char *request_id, const char *sandbox, const char *node);

/* What follows a write's commit. Any of it may be NULL. */
struct write {
    void (*committed)(core *c, void *arg);
    void *arg;
    GDestroyNotify discard; /* frees arg if the commit never comes */
    call *call;             /* is held until then, and fails if the store stalls first */
};

/* Takes the key and the value; see ACTION_WRITE. */
void write_record(core *c, char *key, GBytes *value, struct write then);

/* Fails while the store is stalled. */
bool check_store(const core *c, GError **err);

/* Answers once all writes so far are durable. Returns true. */
bool reply_when_stored(core *c, call *to, const void *reply);

void writes_committed(core *c, size_t count);
void writes_stalled(core *c);
void write_discard(void *write);
