/* Calls to a cluster's public API. */
#pragma once

#include "api/calls/peer.h"
#include "api/cli/base/print.h"
#include "api/cli/client/endpoint.h"
#include "common/rpc/client.h"

typedef struct client client;

/*
 * Takes the endpoint, and passes on the failure if it is NULL. Connects to nothing yet. Refuses
 * plain HTTP to another machine.
 */
client *client_new(endpoint *to, GError **err);

/* For the cluster that the user chose. */
client *client_find(GError **err);

void client_free(client *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(client, client_free)

const endpoint *client_endpoint(const client *self);

/* Gives each later unary call this much more time. */
void client_allow_wait(client *self, double seconds);

stream *client_open(client *self, enum method_id method, GError **err);

/* The same, having sent its only request. If the call is already over, receiving says why. */
stream *client_ask(client *self, enum method_id method, const void *request, GError **err);

/* A unary call. Free the reply with pb_free. */
void *client_call(client *self, enum method_id method, const void *request, GError **err);

/* The same for one of many in a row: it waits at the tenant's rate limit. */
void *client_call_paced(client *self, enum method_id method, const void *request, GError **err);

/* The same for a command's only call. */
void *client_call_once(enum method_id method, const void *request, GError **err);

/* The same for one that may move gigabytes, and so has an hour more. */
void *client_call_patiently(enum method_id method, const void *request, GError **err);

/* client_call_once, with the reply as the command's result. */
bool client_print(bool json, enum method_id method, const void *request, const struct view *view,
                  GError **err);

/* Whether the API answers and accepts the key. */
bool client_check(client *self, GError **err);

/* client_find, once for the process. It is never freed. */
client *client_shared(GError **err);

/* Its cluster, as a record on this machine names it. */
const char *client_cluster(const client *api);

/* Succeeds too if there is none. */
bool client_destroy_sandbox(client *api, const char *name, GError **err);
