/* Ends a guest's TLS for its grants' domains, and adds their secrets to its requests. */
#pragma once

#include "common/base/method.h"

/* Of one sandbox. */
typedef struct interceptor interceptor;

interceptor *interceptor_new(void);

/* Accepts NULL. It may be freed while connections use it; they then serve no further request. */
void interceptor_free(interceptor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(interceptor, interceptor_free)

/*
 * Holds from each connection's next request. A connection that has used a grant which is now gone
 * is cut. NULL has no grants, and so has a failure. Does not wait.
 */
bool interceptor_update(interceptor *self, const PbInterception *interception, GError **err);

/* Whether TLS for that server name is its to serve. Accepts a NULL self. */
bool interceptor_covers(const interceptor *self, const char *name, uint16_t port);

/* For servers verified from now on: PEM that is trusted beside the host's roots, or "". */
bool intercept_trust(const char *extra_cas, GError **err);

/* A connection that the policy allows. All of it stays the caller's. */
struct handover {
    int guest;  /* its ClientHello is still unread, but for `seen` */
    int server; /* connected to the checked address, or through the upstream proxy */
    const void *seen;
    size_t seen_size;
    const char *name;
    uint16_t port;
    /* Is to add the sandbox, the time and the address. */
    void (*report)(PbEgressEvent *event, void *arg);
    /* Optional. Waits until that many more bytes may pass; false ends the connection. */
    bool (*pace)(size_t bytes, void *arg);
    void *arg;
};

/* Runs in the caller's fiber, until the connection is over or the fiber is cancelled. */
void intercept(interceptor *self, const struct handover *connection);
