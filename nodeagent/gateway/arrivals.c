#include "nodeagent/gateway/arrivals.h"

#include <errno.h>
#include <libmnl/libmnl.h>

#include "nodeagent/gateway/connection.h"
#include "nodeagent/gateway/datagram.h"
#include "nodeagent/gateway/lookup.h"
#include "nodeagent/network/layout.h"

/* After those, whose names it would define again. */
#include <linux/netfilter/nfnetlink_log.h>

#define BATCH 64
/* More than any of the queues holds. */
#define DRAIN_MAX 65536
#define SHORTAGE_PAUSE_MS 20

static _Alignas(struct nlmsghdr) uint8_t buffer[DATAGRAM_MAX];

static struct ends ends_of(const struct sockaddr_in *from, const struct sockaddr_in *to)
{
    return (struct ends){ ntohl(from->sin_addr.s_addr), ntohl(to->sin_addr.s_addr),
                          ntohs(from->sin_port), ntohs(to->sin_port) };
}

/* Each of these takes one, without waiting. False, with errno set, if there was none. */

static bool take_connection(int listener)
{
    struct sockaddr_in from = { 0 };
    struct sockaddr_in to = { 0 };
    int fd = accept4(listener, &from, &(socklen_t){ sizeof from }, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0)
        return errno == ECONNABORTED;
    getsockname(fd, &to, &(socklen_t){ sizeof to });
    g_autoptr(io) client = io_new(fd, NULL);
    struct ends ends = ends_of(&from, &to);
    guest *owner = guest_at(ends.guest);
    bool lookup = ends.address == RESOLVER_ADDRESS && ends.port == DNS_PORT;
    flow *started = client && owner
                        ? flow_start(owner, lookup ? FLOW_LOOKUP : FLOW_TCP, &ends,
                                     lookup ? lookup_serve_connection : connection_serve)
                        : NULL;
    if (started) {
        started->client = g_steal_pointer(&client);
        flow_size_buffers(started, started->client);
    }
    return true;
}

static bool take_datagram(int fd)
{
    struct sockaddr_in from = { 0 };
    struct sockaddr_in to;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof to)];
    struct iovec room = { buffer, sizeof buffer };
    struct msghdr message = { &from, sizeof from, &room, 1, control, sizeof control };
    ssize_t size = recvmsg(fd, &message, 0);

    if (size < 0)
        return false;
    const struct cmsghdr *destination = CMSG_FIRSTHDR(&message);
    guest *owner = guest_at(ntohl(from.sin_addr.s_addr));
    if (!owner || !destination)
        return true;
    memcpy(&to, CMSG_DATA(destination), sizeof to);
    struct ends ends = ends_of(&from, &to);
    (fd == GATEWAY_FD_LOOKUPS ? lookup_start : datagram_forward)(owner, &ends, buffer, size);
    return true;
}

/* The firewall gives no reason, but it refuses only what the policy does, and floods. */
static const char *explain(const flow *refused, const struct packet *packet, bool lookup)
{
    const policy *rules = refused->guest->policy;
    const struct ends *ends = &packet->ends;
    const char *reason = flow_judge(refused);

    if (!reason && packet->protocol != IPPROTO_TCP && packet->protocol != IPPROTO_UDP)
        return "only TCP and UDP are carried";
    if (!reason && !lookup)
        reason = policy_judge(rules, refused->name, ends->address, ends->port,
                              packet->protocol == IPPROTO_UDP);
    if (!reason && !lookup && !refused->name)
        reason = policy_judge_address(rules, ends->address, ends->port);
    return reason ?: "the sandbox sent too fast, or the gateway was starting";
}

static void report_refusal(guest *owner, const struct packet *packet)
{
    const struct known_name *known = names_at(owner->names, packet->ends.address);
    bool lookup = packet->ends.address == RESOLVER_ADDRESS && packet->ends.port == DNS_PORT;
    g_autoptr(query) asked = lookup ? query_read(packet->payload, packet->payload_size) : NULL;
    flow refused = {
        .guest = owner,
        .ends = packet->ends,
        .protocol = packet->protocol == IPPROTO_TCP    ? "tcp"
                    : packet->protocol == IPPROTO_UDP  ? "udp"
                    : packet->protocol == IPPROTO_ICMP ? "icmp"
                                                       : "ip",
        .name = known && is_stand_in(packet->ends.address) ? known->name : NULL,
    };

    if (asked)
        lookup_report_refusal(owner, asked, explain(&refused, packet, lookup));
    else
        flow_report(&refused, explain(&refused, packet, lookup));
}

static int read_attribute(const struct nlattr *attribute, void *unused)
{
    struct packet packet;

    if (mnl_attr_get_type(attribute) == NFULA_PAYLOAD &&
        packet_read(mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute),
                    &packet) &&
        guest_at(packet.ends.guest))
        report_refusal(guest_at(packet.ends.guest), &packet);
    return MNL_CB_OK;
}

static int read_entry(const struct nlmsghdr *entry, void *unused)
{
    return mnl_attr_parse(entry, sizeof(struct nfgenmsg), read_attribute, NULL);
}

static bool take_refusal(int fd)
{
    ssize_t size = recv(fd, buffer, sizeof buffer, 0);

    if (size > 0)
        mnl_cb_run(buffer, size, 0, 0, read_entry, NULL);
    return size >= 0;
}

static struct source {
    int fd;
    bool (*take)(int fd);
    io *io;
} sources[] = {
    { GATEWAY_FD_CONNECTIONS, take_connection },
    { GATEWAY_FD_LOOKUPS, take_datagram },
    { GATEWAY_FD_DATAGRAMS, take_datagram },
    { GATEWAY_FD_REFUSALS, take_refusal },
};

/* False if it stopped for want of descriptors or memory. */
static bool take_some(const struct source *source, int most)
{
    for (int taken = 0; taken < most; taken++)
        if (!source->take(source->fd))
            return errno == EAGAIN;
    return true;
}

static void follow(void *arg)
{
    const struct source *source = arg;

    while (io_wait(source->io, UV_READABLE, NULL))
        if (!take_some(source, BATCH))
            fiber_sleep(SHORTAGE_PAUSE_MS, NULL);
}

bool arrivals_start(GError **err)
{
    for (struct source *source = sources; source < sources + G_N_ELEMENTS(sources); source++) {
        if (!(source->io = io_new(source->fd, err)))
            return false;
        fiber_go(follow, source);
    }
    return true;
}

void arrivals_drain(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (!take_some(&sources[i], DRAIN_MAX))
            g_error("cannot take what guests have sent: %s", g_strerror(errno));
}
