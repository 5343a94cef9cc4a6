/* Calls one server as gRPC, over HTTP/2 connections that are made on demand and kept. */
#pragma once

#include "common/base/method.h"
#include "common/loop/stream.h"
#include "common/pki/identity.h"

typedef struct rpc_client rpc_client;

/* The headers by which an API server names a placement to its node. */
#define HEADER_TENANT "paddock-tenant"
#define HEADER_SANDBOX "paddock-sandbox"
#define HEADER_EPOCH "paddock-epoch"

struct rpc_client_config {
    const char *url;          /* http://HOST[:PORT] or https://HOST[:PORT] */
    const identity *identity; /* if set, it is shown to the server and only its CA is trusted */
    const char *server_name;  /* what the server's certificate must say; NULL for the URL's host */
    const char *ca; /* without an identity: PEM, trusted beside the system's CAs; or NULL */
};

/* Connects to nothing yet. */
rpc_client *rpc_client_new(const struct rpc_client_config *config, GError **err);

/* Calls still open fail. Accepts NULL. */
void rpc_client_free(rpc_client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rpc_client, rpc_client_free)

/*
 * Starts a call, with the fiber's deadline and request id. headers is name, value, ..., NULL, or
 * NULL. If this fails, nothing was sent; a server that cannot be reached is UNAVAILABLE.
 */
stream *rpc_open(rpc_client *client, enum method_id method, const char *const *headers,
                 GError **err);

/* Whether a call from rpc_open failed because it was lost on the way, and not by its status. */
bool rpc_was_cut_off(const stream *call);
