/* One HTTP/2 connection, at either end. */
#pragma once

#include "common/http/connection.h"
#include "common/http/sock.h"

struct http2;

/* dispatch is NULL for a client. The socket must outlast http2_run. */
struct http2 *http2_new(sock *socket, http_dispatch_fn dispatch, void *arg);

/*
 * Carries the connection, starting with the bytes already read, until it ends or the fiber is
 * cancelled. Then fails the exchanges that are left and frees it.
 */
void http2_run(struct http2 *self, const void *early, size_t early_size);

/* Whether it is alive and has a stream to spare. */
bool http2_has_room(const struct http2 *self);

/* Needs room. headers includes the pseudo-headers. */
http_exchange *http2_request(struct http2 *self, const char *const *headers);
