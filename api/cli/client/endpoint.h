/* Which cluster a command is for, and the key that goes with it. */
#pragma once

#include "common/base/error.h"

/* The name of the cluster in PADDOCK_HOME. */
#define LOCAL_CLUSTER "local"

typedef struct endpoint {
    char *name; /* NULL for the one in PADDOCK_URL */
    char *url;
    char *token;
    char *ca; /* PEM, trusted beside the system's authorities; or NULL */
    bool local;
} endpoint;

/* Records the value of --cluster, which may be NULL. */
void endpoint_choose(const char *name);

struct choice {
    const char *name; /* as in an endpoint */
    const char *by;   /* the option or variable that chose; NULL if none did */
};

/*
 * The first of: --cluster; PADDOCK_URL or PADDOCK_CLUSTER, of which only one may be set;
 * PADDOCK_HOME; the current saved cluster; the local one.
 */
bool endpoint_choice(struct choice *out, GError **err);
endpoint *endpoint_find(GError **err);

/* Whether the choice is anything but the local cluster. */
bool endpoint_is_remote(void);

/* From the local cluster's client file alone. */
endpoint *endpoint_local(GError **err);

/* The text of a client file. */
char *endpoint_format(const char *url, const char *token);

void endpoint_free(endpoint *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(endpoint, endpoint_free)
