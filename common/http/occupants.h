/* A server's connections and requests, and which of them must go when it has no more room. */
#pragma once

#include "common/http/connection.h"
#include "common/http/sock.h"

struct occupants {
    GQueue connections; /* oldest first, as are the next two */
    GQueue requests;
    GQueue strangers; /* the requests that had no party when last looked at */
    unsigned leaving; /* evicted, and still holding memory */
    struct waitq shrank;
};

struct connection {
    struct http_server *server;
    int fd;
    char *peer;
    sock *socket; /* NULL until it has been greeted */
    fiber *fiber;
    int64_t opened_ms;
    const char *party; /* that of its latest request to have had one */
    GQueue requests;
    bool evicted;
    GList link;
};

struct request {
    struct http_server *server;
    struct connection *connection; /* NULL once that has closed */
    http_exchange *exchange;
    bool leaving;
    GList link, link_in_connection, link_in_strangers;
};

void occupants_add_connection(struct occupants *self, struct connection *connection);
void occupants_remove_connection(struct occupants *self, struct connection *connection);
void occupants_add_request(struct occupants *self, struct request *request);
void occupants_remove_request(struct occupants *self, struct request *request);

/* Its handler has returned, so an eviction has freed what it can. */
void occupants_note_served(struct occupants *self, struct request *request);

/* Each is false if it finds none that may go. Neither ends a request that has a party. */
bool occupants_evict_connection(struct occupants *self);
bool occupants_evict_stranger(struct occupants *self);

/* A pressure_relief_fn. The party that holds the most loses the largest that it has. */
bool occupants_evict_heaviest(size_t excess, void *self);
