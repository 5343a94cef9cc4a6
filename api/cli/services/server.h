/* The server in a service's sandbox. */
#pragma once

#include "api/cli/client/client.h"
#include "api/cli/services/service.h"

struct server {
    const service *service;
    client *api;
    char *sandbox; /* its id */
};

/* Whether it needs a network while it starts. */
bool service_fetches(const service *self);

/* As its program says. Only for one that has a kind. */
char *server_version(const struct server *self, GError **err);

/* Returns once it is ready, has its models, and has no network. */
bool server_start(const struct server *self, GError **err);
