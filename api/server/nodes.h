/* Calls to the node that holds a sandbox, over mutual TLS. */
#pragma once

#include "common/rpc/client.h"

/* self must last as long as the process. */
void nodes_init(const identity *self);

/* Borrowed, for calls to a node as a whole. */
rpc_client *nodes_client(const char *node, const char *address, GError **err);

/* Zero it first. */
typedef struct {
    PbAcquireResponse *route;
    stream *stream;
    GBytes *first_reply;

    fiber *fiber; /* set while it is among the open calls */
    GList link;
    bool lost;
} node_call;

void node_call_clear(node_call *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(node_call, node_call_clear)

struct node_request {
    const PbCaller *caller;
    const PbAcquireRequest *target;
    enum method_id method;
    GBytes *first;
    bool more; /* other messages will follow the first, once it is answered */
    /* In place of `first`, for a message that depends on the route. */
    GBytes *(*compose)(const PbAcquireResponse *route, void *arg);
    void *arg;
};

/*
 * Finds the sandbox, sends its node the first message and waits for the first reply. If the route
 * proves stale before anything has run, or its node cannot wake it, it is acquired again.
 */
bool node_call_open(node_call *self, const struct node_request *request, GError **err);

/* Ends the calls to a node that is lost, which may never close its connections. */
void nodes_end_calls(const char *node);

/* For a failure later on: if the node went away, says which, and what that means. Always false. */
bool node_call_explain(const node_call *self, GError **err);
