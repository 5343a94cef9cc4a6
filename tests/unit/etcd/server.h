/* A real etcd on loopback, with mutual TLS, in a folder of its own. */
#pragma once

#include "tests/unit/support.h"

#include "scheduler/etcd/client.h"

struct server {
    char *folder;
    char *url, *peer_url;
    identity *authority, *client_identity;
    GPid pid;
    struct etcd *client;
};

/* One for the whole test program. */
extern struct server server;

/* cmocka fixtures. Each test starts with no keys. */
int server_setup(void **state);
int server_teardown(void **state);

void server_start(void);
void server_kill(void);

/* Must succeed. */
void server_call(enum etcd_method method, const void *request);

/* One whole key, at a revision, or with 0 as it is now. */
PbEtcdPage *etcd_read(struct etcd *client, const char *key, int64_t revision, GError **err);

/* The value of a whole key as text; NULL if absent. */
char *server_get(const char *key);

/* Starts a program that cannot outlive this one. */
GPid child_start(char **argv, GSpawnFlags flags);

/* Gives its wait status. */
int child_end(GPid pid, int signal);

/* Gives what the tests give, once the server is gone. */
int run_tests_with_server(const struct CMUnitTest *tests, size_t count);
