/* The server's end of one HTTP/1 connection. */
#pragma once

#include "common/http/connection.h"
#include "common/http/sock.h"

/*
 * Serves requests one after another, starting with the bytes already read, until the connection
 * ends or the fiber is cancelled.
 */
void http1_run(sock *socket, const void *early, size_t early_size, http_dispatch_fn dispatch,
               void *arg);
