/* The cluster that commands talk to, and calls to its public API. */
#pragma once

#include "common/rpc/client.h"

typedef struct endpoint {
    char *url;
    char *token;
    char *ca;   /* PEM, trusted beside the system's authorities; or NULL */
    bool local; /* the URL is that of the cluster in PADDOCK_HOME */
} endpoint;

/* From PADDOCK_URL and PADDOCK_TOKEN, and the local cluster's client file for what they lack. */
endpoint *endpoint_find(GError **err);

/* From the client file alone. */
endpoint *endpoint_local(GError **err);

/* Whether PADDOCK_URL names some other cluster. */
bool endpoint_is_remote(void);

/* The text of a client file. */
char *endpoint_format(const char *url, const char *token);

void endpoint_free(endpoint *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(endpoint, endpoint_free)

typedef struct client client;

/* Takes the endpoint, and passes on the failure if it is NULL. Connects to nothing yet. */
client *client_new(endpoint *to, GError **err);
void client_free(client *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(client, client_free)

stream *client_open(client *self, enum method_id method, GError **err);

/* A unary call. Free the reply with pb_free. */
void *client_call(client *self, enum method_id method, const void *request, GError **err);

/* Whether the API answers and accepts the key. */
bool client_check(client *self, GError **err);
