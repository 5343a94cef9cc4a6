/* One entry of a list: a name, `*.name`, an address or a CIDR, with an optional `:port` or `:*`. */
#pragma once

#include "common/base/error.h"

#define HOST_NAME_LENGTH_MAX 253

struct net_entry {
    /* Empty for a range. A wildcard keeps only its dot, as in ".example.com". */
    char name[HOST_NAME_LENGTH_MAX + 2];
    uint32_t address; /* in host byte order */
    unsigned prefix;
    uint16_t port;  /* 0 if it names none */
    bool all_ports; /* `:*`, or a range with no port */
};

/* Fails with INVALID_ARGUMENT, and the reason. */
bool entry_parse(const char *text, struct net_entry *entry, GError **err);
char *entry_format(const struct net_entry *entry);

/* Resolvers and proxies read such a name as an address, in octal and hex too. */
bool ends_in_number(const char *host);

static inline uint32_t prefix_mask(unsigned prefix)
{
    return prefix ? UINT32_MAX << (32 - prefix) : 0;
}
