/* GETs that reach only the allowed registries, wherever they are sent on to. */
#pragma once

#include "common/base/error.h"

struct web_request {
    const char *url;
    const char *const *allowed;
    const char *accept;
    const char *authorization; /* or NULL; it does not follow a redirect to another origin */
    int file;                  /* emptied, and given the body of a 200 */
    uint64_t size_max;
};

struct web_reply {
    long status;
    char *challenge; /* the URL's own origin's WWW-Authenticate, or NULL */
    bool no_tls;     /* it failed because the server does not speak TLS */
};

bool web_get(const struct web_request *request, struct web_reply *reply, GError **err);

/* Only there is plain HTTP allowed. */
bool web_is_loopback(const char *url);
