/* The gateway's own queries, to the operator's servers or the host's. */
#pragma once

#include "common/base/error.h"
#include "nodeagent/gateway/wire/dns.h"

#define RESOLV_CONF "/etc/resolv.conf"
#define ADDRESSES_MAX 8

struct resolution {
    uint32_t addresses[ADDRESSES_MAX];
    unsigned count;
    int64_t expires_ms;
};

/* Each is ADDRESS[:PORT]. With none, the host's own settings count, /etc/hosts included. */
bool resolver_use(char *const *servers, size_t count, GError **err);

/* Fails with NOT_FOUND if there is no such name. No search domain is tried. */
ldns_pkt *resolver_ask(const char *name, ldns_rr_type type, GError **err);

/* Its IPv4 addresses, which may be none. */
bool resolver_find(const char *name, struct resolution *found, GError **err);
