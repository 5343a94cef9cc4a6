/* Socket addresses to and from text. */
#pragma once

#include <netdb.h>

#include "common/base/error.h"

typedef struct addrinfo addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addresses, freeaddrinfo)

/* Only a name needs a thread and a wait. Fails with UNAVAILABLE. */
addresses *address_resolve(const char *host, int port, GError **err);

/* The same from HOST:PORT, with an IPv6 address in brackets. */
addresses *address_parse(const char *text, GError **err);

char *address_join(const char *host, int port);

/* HOST:PORT of a socket's own end. */
char *address_of_socket(int fd);

bool address_is_loopback(const struct sockaddr *address);

/* Of names, only localhost: any other could lead elsewhere by the time that it is dialled. */
bool address_names_loopback(const char *host);

/* By its text alone, with no lookup. */
bool host_is_loopback(const char *host);
