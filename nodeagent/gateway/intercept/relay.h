/* Carries requests and replies between a guest and a server, once TLS is up at both ends. */
#pragma once

#include "common/http/sock.h"
#include "nodeagent/gateway/intercept/intercept.h"

struct relay {
    const struct handover *connection;
    sock *guest;
    sock *server;                   /* NULL if it could not be verified, */
    const char *server_fault;       /* and then why */
    PbInterception *const *current; /* is read anew for each request */
    GHashTable *used;               /* gets the name of each grant that is used */
};

/* Until either end is done, or the fiber is cancelled. */
void relay_run(const struct relay *relay);

/* For a refusal that is not of one request. */
void report_refusal(const struct handover *connection, const char *reason);
