/* Serves HTTP/1.1 and HTTP/2 on one port. */
#pragma once

#include "common/http/exchange.h"
#include "common/pki/identity.h"

struct http_server;

struct http_server_config {
    const char *listen; /* HOST:PORT; port 0 picks a free one */
    /* If set, the port is TLS and needs a certificate from its CA. If not, it must be loopback. */
    const identity *identity;
    /*
     * Runs in a fiber of its own for each request, as soon as the headers are in, and is cancelled
     * if the client goes away. A response that it has ended still goes out after it returns; any
     * other is reset.
     */
    void (*serve)(http_exchange *exchange, void *arg);
    void *arg;
    bool open_to_all;         /* TLS asks for no certificate, and allows version 1.2 */
    bool plain_anywhere;      /* without TLS, it need not be loopback */
    unsigned connections_max; /* 0 for as many as a process can carry */
    size_t memory_max;        /* of the whole process, kept by ending requests; 0 for none */
};

struct http_server *http_server_start(const struct http_server_config *config, GError **err);

/* HOST:PORT, as bound. */
const char *http_server_address(const struct http_server *server);

/* Closes the port and its connections, waits for the cancelled handlers, and frees it. */
void http_server_stop(struct http_server *server);
