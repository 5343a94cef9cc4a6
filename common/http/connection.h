/* What an exchange and the connection that carries it ask of each other. None of it waits. */
#pragma once

#include "common/http/exchange.h"

#define HTTP_CONTINUE 100

/* How long a server's connection may carry no request. A client gives up its own sooner. */
#define HTTP_IDLE_MS 120000

/* For a TLS handshake with the first bytes after it, and for an HTTP/1 request's headers. */
#define HTTP_HEAD_MS 10000

struct http_ops {
    /* HTTP_CONTINUE may come before the real status. */
    void (*respond)(http_exchange *exchange, int status, const char *const *headers);
    /* `out` has grown or ended. */
    void (*flush)(http_exchange *exchange);
    void (*consumed)(http_exchange *exchange, size_t size);
    /* The user is finished, and the connection has not let go. */
    void (*abandon)(http_exchange *exchange);
};

/* Given each request once its headers are in. */
typedef void (*http_dispatch_fn)(http_exchange *exchange, void *arg);

/* The connection owns one reference, which exchange_detach gives up. */
http_exchange *exchange_new(const struct http_ops *ops, void *connection);

/* Takes the user's reference, which http_close gives up. */
http_exchange *exchange_begin(http_exchange *self);
void exchange_unref(http_exchange *self);

/* False once the headers are over HTTP_HEAD_MAX. */
bool exchange_add_header(http_exchange *self, const char *name, const char *value);

void exchange_receive(http_exchange *self, const void *data, size_t size);

/* Drops the body, and whatever more of it comes. */
void exchange_discard(http_exchange *self);

void exchange_notify(http_exchange *self);

/* Cancels its handler. */
void exchange_fail(http_exchange *self, const GError *cause);

/* Cancels its handler, which may still answer. */
void exchange_evict(http_exchange *self);

/* For one that its user is finished with, since a client can make its connection keep it. */
void exchange_forget_headers(http_exchange *self);

void exchange_detach(http_exchange *self);
