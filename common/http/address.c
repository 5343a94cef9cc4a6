#include "common/http/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/loop/fiber.h"

struct lookup {
    const char *host;
    const char *port;
    struct addrinfo hints;
    addresses *found;
};

static bool look_up(void *arg, GError **err)
{
    struct lookup *lookup = arg;
    int status = getaddrinfo(lookup->host, lookup->port, &lookup->hints, &lookup->found);

    return status == 0 ||
           fail(err, CODE_UNAVAILABLE, "look up %s: %s", lookup->host, gai_strerror(status));
}

addresses *address_resolve(const char *host, int port, GError **err)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    struct lookup lookup = { host, service, { .ai_socktype = SOCK_STREAM } };

    if (!g_hostname_is_ip_address(host))
        return fiber_offload(look_up, &lookup, err) ? lookup.found : NULL;
    lookup.hints.ai_flags = AI_NUMERICHOST;
    return look_up(&lookup, err) ? lookup.found : NULL;
}

addresses *address_parse(const char *text, GError **err)
{
    g_autofree char *uri = g_strconcat("tcp://", text, NULL);
    g_autofree char *host = NULL;
    int port = -1;

    if (strpbrk(text, "/?#@") ||
        !g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || !*host ||
        port < 0) {
        fail(err, CODE_INVALID_ARGUMENT, "\"%s\" is not HOST:PORT, such as 127.0.0.1:8080", text);
        return NULL;
    }
    return address_resolve(host, port, err);
}

char *address_join(const char *host, int port)
{
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

char *address_of_socket(int fd)
{
    /* Big enough for either family, and both keep the port in one place. */
    struct sockaddr_in6 address = { 0 };
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";

    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return address_join(host, ntohs(address.sin6_port));
}

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    uint32_t number = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
    return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool host_is_loopback(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;

    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "[::1]") ||
           (inet_pton(AF_INET, host, &v4) == 1 &&
            ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

bool address_names_loopback(const char *host)
{
    if (!host_is_loopback(host))
        return false;
    g_autoptr(addresses) found = address_resolve(host, 0, NULL);
    for (const addresses *each = found; each; each = each->ai_next)
        if (!address_is_loopback(each->ai_addr))
            return false;
    return found != NULL;
}
