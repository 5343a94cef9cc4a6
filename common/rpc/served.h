/* The server's end of one call: a stream over an HTTP exchange, in the client's own dialect. */
#pragma once

#include "common/rpc/framing.h"
#include "common/rpc/server.h"

enum protocol {
    PROTOCOL_CONNECT_UNARY,
    PROTOCOL_CONNECT_STREAM,
    PROTOCOL_GRPC,
};

struct dialect {
    const char *content_type;
    enum protocol protocol;
    bool json;
};

struct served {
    struct framing framing;
    struct rpc_call call;
    const struct dialect *dialect;
    const char *request_id;
    bool hungry;       /* the handler is waiting for a request */
    GBytes *sent;      /* a request as it came, not yet delivered */
    fiber *translator; /* set while large JSON is being read */
    struct waitq translated;
    GBytes *reply; /* Connect's unary reply waits here, since the status goes first */
    bool finished;
};

/* method may be NULL for a call that will only be refused. Free it with stream_close. */
void served_init(struct served *self, http_exchange *http, const struct dialect *dialect,
                 const struct method *method);

/* Sends the status, unless the handler has. */
void served_finish(struct served *self, const GError *status);

/* Answers with a Connect error under any HTTP status, and one more header if name is set. */
void served_refuse(struct served *self, int http_status, const GError *error, const char *name,
                   const char *value);
