/* A real server on loopback whose handler each test chooses, and a client of it. */
#pragma once

#include "tests/unit/support.h"

#include "common/http/sock.h"
#include "common/rpc/client.h"
#include "common/rpc/server.h"

#define CHUNK ((size_t)64 << 10)

struct fixture {
    bool (*handler)(struct rpc_call *call, GError **err);
    struct rpc_server *server;
    char *address;
    rpc_client *client;
    identity *authority; /* NULL in plain text */
    identity *node;
    identity *api;
    unsigned started;
    unsigned finished;
    enum code last_code;
    int64_t rest_ms; /* for the sender of each call that fails */
    size_t sent;     /* by flood */
};

extern struct fixture fixture;

int set_up_plain(void **state);
int set_up_tls(void **state);
int tear_down(void **state);
#define PLAIN(test) cmocka_unit_test_setup_teardown(test, set_up_plain, tear_down)

void start_server(const char *listen);
rpc_client *new_client(const identity *self, const char *server_name);

/* A bare connection to the server. */
sock *dial(void);

/* Waits until a counter has reached a value, or has stopped growing. */
void await_count(const unsigned *counter, unsigned value);
void await_stall(const size_t *counter);

GBytes *zeros(size_t size);

/* Handlers. `flood` sends until it fails; `stall` reads nothing until it is cancelled. */
bool echo(struct rpc_call *call, GError **err);
bool flood(struct rpc_call *call, GError **err);
bool stall(struct rpc_call *call, GError **err);
