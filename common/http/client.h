/* Sends requests to one server, over HTTP/2 connections that are made on demand and kept. */
#pragma once

#include "common/http/exchange.h"
#include "common/pki/identity.h"

struct http_client;

/*
 * url is http://HOST[:PORT] or https://HOST[:PORT]. If self is set, it is shown to the server and
 * only its CA is trusted; if not, the system's are, and those in ca, which is PEM or NULL.
 * server_name is NULL for the URL's host. Connects to nothing yet.
 */
struct http_client *http_client_new(const char *url, const identity *self, const char *server_name,
                                    const char *ca, GError **err);

/* Exchanges still open fail. */
void http_client_free(struct http_client *client);

/* HOST:PORT. */
const char *http_client_address(const struct http_client *client);

/*
 * Waits for a connection, but for no word from the server. If this fails, nothing was sent; a
 * server that cannot be reached is UNAVAILABLE. Free the result with http_close.
 */
http_exchange *http_request(struct http_client *client, const char *method, const char *path,
                            const char *const *headers, GError **err);
