/* ConnectPort: one connection to a server in the guest. */
#include <errno.h>
#include <netinet/in.h>

#include "common/tunnel/tunnel.h"
#include "images/guest/base/handlers.h"

#define CONNECT_MS 30000

static io *dial(const void *address, socklen_t size, GError **err)
{
    const struct sockaddr *to = address;
    g_autoptr(io) server = io_new(socket(to->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), err);

    return server && io_connect(server, to, size, err) ? g_steal_pointer(&server) : NULL;
}

static io *dial_loopback(uint16_t port, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CONNECT_MS);
    g_autoptr(GError) cause = NULL;
    struct sockaddr_in v4 = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    struct sockaddr_in6 v6 = { AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT };
    /* A server that listens on "localhost" may have taken either. */
    io *server = dial(&v4, sizeof v4, &cause) ?: dial(&v6, sizeof v6, NULL);

    if (!server)
        fail(err, CODE_FAILED_PRECONDITION,
             "nothing answers on port %u in the sandbox (%s); start a server on localhost there",
             port, cause->message);
    return server;
}

bool serve_connect_port(stream *call, GError **err)
{
    g_autoptr(PbPortData) first = stream_expect(call, PB_TYPE(PortData), err);

    if (!first)
        return false;
    if (first->port < 1 || first->port > UINT16_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "port: %u is not from 1 to %d", first->port,
                    UINT16_MAX);
    g_autoptr(io) server = dial_loopback(first->port, err);
    return server && stream_send_pb(call, &(PbPortData)PB_INIT(PortData), err) &&
           tunnel_carry(server, call, first, err);
}
