/*
 * One request and its response, seen from either end, whichever version of HTTP carries it.
 * Nothing here waits: watch `changed`. Header lists are name, value, ..., NULL, in lower case.
 */
#pragma once

#include "common/http/buffer.h"
#include "common/loop/fiber.h"

/* What a peer may send ahead of its reader. */
#define HTTP_WINDOW ((size_t)512 << 10)
#define HTTP_HEAD_MAX ((size_t)32 << 10)

#define HTTP_SWITCHING 101

typedef struct http_exchange http_exchange;

struct http_exchange {
    /* For the user to read. */
    struct buffer in; /* the part of the peer's body that has come and is not consumed */
    bool in_ended;
    GError *failure;   /* it was reset, or its connection lost */
    char *peer;        /* on a server: the name in the client's verified certificate, or NULL */
    bool has_trailers; /* false in HTTP/1 */
    bool refused;      /* on a server: the answer is a failure of its own, not a relayed one */

    /* For the user to set. A callback for any change to the above, or to http_writable. */
    loop_fn changed;
    void *arg;
    /* On a server: whose it is, as an interned string. Those of nobody are the first to go. */
    const char *party;
    size_t kept; /* what its handler holds beyond the request itself, if that is much */
    /*
     * Set with the response, on the scale of now_ms, to slow its client. Until then HTTP/1 holds
     * back the response, and HTTP/2, where that would keep many open, reads no more requests.
     */
    int64_t rest_until;

    /* The rest is this library's. */
    const struct http_ops *ops;
    void *connection; /* NULL once that has let go */
    int32_t id;
    GHashTable *headers;
    size_t head_size;
    bool begun; /* it has been given to a user */
    size_t taken;
    bool evicted; /* to make room; its handler is cancelled */
    bool discarding;
    bool wanted;
    bool responded;
    struct buffer out;
    char **trailers;
    bool out_ended;
    bool sent;
    fiber *handler;
    struct waitq progress;
};

/* One of the peer's headers or trailers, or ":method", ":path" or ":status". NULL if absent. */
const char *http_header(const http_exchange *self, const char *name);

/* The names of all of those, in no order. Free the array alone, with g_free. */
const char **http_header_names(const http_exchange *self);

/* What to tell the client of a failure: that itself, unless the request was evicted. */
const GError *http_cause(const http_exchange *self, const GError *error);

/* Says that the body will be read, which a client that sent Expect: 100-continue is waiting for. */
void http_want_body(http_exchange *self);

/* Takes bytes from the front of `in`, and lets the peer send as many more. */
void http_consume(http_exchange *self, size_t size);

/*
 * Starts the response, once. Without a body, that ends it too. A content-length must be exact.
 * HTTP_SWITCHING is for an HTTP/1.1 request that has ended: `in` and http_write are then the
 * connection's own bytes.
 */
void http_respond(http_exchange *self, int status, const char *const *headers, bool has_body);

/* False while the peer is behind. Writes are queued regardless, so the writer must wait. */
bool http_writable(const http_exchange *self);
void http_write(http_exchange *self, const void *data, size_t size);

/* trailers may be NULL. */
void http_end(http_exchange *self, const char *const *trailers);

/* For a client. Frees it, and resets it if the response is not complete. */
void http_close(http_exchange *self);
