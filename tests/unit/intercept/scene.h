/* A guest and a server, each at the end of a real TLS connection through an interceptor. */
#pragma once

#include "tests/unit/support.h"

#include "common/http/sock.h"
#include "nodeagent/gateway/intercept/intercept.h"

#define SECRET "sk-real-0123456789"
#define PLACEHOLDER "paddock-grant-api"
#define HOST "Host: a.test\r\n"
#define ADDED "Authorization: Bearer " SECRET "\r\nAccept-Encoding: identity\r\n"
#define NO_CONTENT "HTTP/1.1 204 No Content\r\n\r\n"

extern struct scene {
    interceptor *interceptor;
    PbInterception *interception; /* has the grant "api" for a.test; change it, then update */
    const char *server_name;      /* that the server's certificate has */
    bool server_is_trusted;
    sock *guest, *server; /* the server is NULL if its handshake failed */
    GString *events;      /* a line each */
} scene;

int scene_begin(void **state);
int scene_end(void **state);
#define scene_test(test) cmocka_unit_test_setup_teardown(test, scene_begin, scene_end)

void scene_update(void);

/* Ends the last connection, if there is one. */
void scene_connect(void);

void say(sock *from, const char *text);

/* Exactly that comes next. */
void hear(sock *at, const char *text);

/* All that comes until the connection ends. Is good until the next call. */
const char *hear_rest(sock *at);
