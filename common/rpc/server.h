/* Serves methods on one port as Connect (JSON or binary; HTTP/1.1 or HTTP/2) and as gRPC. */
#pragma once

#include "common/base/method.h"
#include "common/http/exchange.h"
#include "common/loop/stream.h"
#include "common/pki/identity.h"

struct rpc_server;

/* Whatever the wire format, a handler receives and sends binary protobuf messages. */
struct rpc_call {
    const struct method *method;
    stream *stream;
    const char *peer; /* the name in the client's verified certificate, or NULL */
    /* For the handler to set. If the call fails, the client is told to try again in a second. */
    bool retry_soon;
};

/* name is in lower case. NULL if absent. */
const char *rpc_call_header(const struct rpc_call *call, const char *name);

/* As http_exchange.party. */
void rpc_call_set_party(const struct rpc_call *call, const char *party);

struct rpc_server_config {
    const char *listen;       /* HOST:PORT; port 0 picks a free one */
    const identity *identity; /* if set, the port is TLS and needs a certificate from its CA */
    /*
     * Runs in a fiber of its own for each call, as soon as the headers are in. The fiber has the
     * call's deadline and request id, and is cancelled if the client goes away. What it returns is
     * the call's status; the server ends and closes the stream.
     */
    bool (*serve)(struct rpc_call *call, void *arg, GError **err);
    void *arg;
    bool open_to_all;    /* TLS asks for no certificate, and allows version 1.2 */
    bool plain_anywhere; /* without TLS, it need not be loopback */
    /* Optional. Offered each request before the methods are; true if it has answered. */
    bool (*serve_other)(http_exchange *exchange);
    size_t memory_max; /* as in http_server_config */
    /* Optional. Told of each request that has failed with no party, so that it can set a rest. */
    void (*refused)(http_exchange *exchange);
};

struct rpc_server *rpc_server_start(const struct rpc_server_config *config, GError **err);

/* HOST:PORT, as bound. */
const char *rpc_server_address(const struct rpc_server *server);

/* Closes the port and its connections, waits for the cancelled handlers, and frees it. */
void rpc_server_stop(struct rpc_server *server);
