#include "nodeagent/gateway/datagram.h"

#include <errno.h>

#include "nodeagent/gateway/dial.h"
#include "nodeagent/network/layout.h"

#define IDLE_MS 60000
/* A resolver takes a new port for each query. */
#define DNS_IDLE_MS 5000
#define WAITING_BYTES_MAX ((size_t)128 << 10)

/* A UDP flow's `data`. */
struct exchange {
    int64_t key;
    bool open;
    GQueue waiting; /* until then */
    size_t waiting_bytes;
    int64_t used_ms;
};

static void send_raw(int fd, const struct ends *ends, struct iovec *parts, size_t count)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in_pktinfo))] = { 0 };
    struct sockaddr_in to = { AF_INET, .sin_addr.s_addr = htonl(ends->guest) };
    struct msghdr message = { &to, sizeof to, parts, count, control, sizeof control };
    struct cmsghdr *source = CMSG_FIRSTHDR(&message);
    struct in_pktinfo from = { .ipi_spec_dst.s_addr = htonl(ends->address) };

    *source = (struct cmsghdr){ CMSG_LEN(sizeof from), SOL_IP, IP_PKTINFO };
    memcpy(CMSG_DATA(source), &from, sizeof from);
    sendmsg(fd, &message, 0);
}

void datagram_reply(const struct ends *ends, const void *data, size_t size)
{
    /* IPv4 lets the checksum be left out, and this link loses no bit. */
    struct udphdr header = {
        .uh_sport = htons(ends->port),
        .uh_dport = htons(ends->guest_port),
        .uh_ulen = htons(sizeof header + size),
    };

    send_raw(GATEWAY_FD_UDP_OUT, ends,
             (struct iovec[]){ { &header, sizeof header }, { (void *)data, size } }, 2);
}

void datagram_refuse(const struct ends *ends, uint8_t icmp_code)
{
    struct unreachable message = unreachable_for(ends, icmp_code);
    struct ends from_node = { .guest = ends->guest, .address = ends->guest - 1 };

    send_raw(GATEWAY_FD_ICMP_OUT, &from_node, &(struct iovec){ &message, sizeof message }, 1);
}

/* Over its bandwidth, a guest loses datagrams as it would on a slow link. */
static bool may_carry(flow *self, size_t size)
{
    if (self->cut || !flow_has_turn(self))
        return false;
    flow_charge(self, sizeof(struct iphdr) + sizeof(struct udphdr) + size);
    ((struct exchange *)self->data)->used_ms = now_ms();
    return true;
}

static void send_on(flow *self, const void *data, size_t size)
{
    if (may_carry(self, size) && send(io_fd(self->server), data, size, 0) < 0 &&
        errno == ECONNREFUSED)
        datagram_refuse(&self->ends, ICMP_PORT_UNREACH);
}

static void pass_replies(flow *self)
{
    static uint8_t reply[DATAGRAM_MAX];
    const struct exchange *exchange = self->data;
    int64_t idle_ms = self->ends.port == DNS_PORT ? DNS_IDLE_MS : IDLE_MS;

    for (int64_t left; !self->cut && (left = exchange->used_ms + idle_ms - now_ms()) > 0;) {
        g_auto(fiber_scope) limit = fiber_limit(left);

        if (!io_wait(self->server, UV_READABLE, NULL))
            continue;
        ssize_t size = recv(io_fd(self->server), reply, sizeof reply, 0);
        if (size >= 0 && may_carry(self, size))
            datagram_reply(&self->ends, reply, size);
        else if (size < 0 && errno == ECONNREFUSED && !self->cut)
            datagram_refuse(&self->ends, ICMP_PORT_UNREACH);
    }
}

static bool open_exchange(flow *self)
{
    flow_find_basis(self);
    /* Nothing in a datagram could name a host, so the address is judged whatever it is. */
    if (self->basis == BY_NOTHING_YET)
        self->basis = BY_ADDRESS;
    const char *reason = flow_judge(self);
    if (reason)
        flow_cut(self, reason);
    if (!self->cut && dial(self))
        return true;
    if (guest_at(self->ends.guest) == self->guest)
        datagram_refuse(&self->ends, ICMP_PKT_FILTERED);
    return false;
}

static void serve(flow *self)
{
    g_autofree struct exchange *exchange = self->data;

    exchange->open = !self->cut && open_exchange(self);
    for (GBytes *early; (early = g_queue_pop_head(&exchange->waiting)); g_bytes_unref(early))
        if (exchange->open)
            send_on(self, g_bytes_get_data(early, NULL), g_bytes_get_size(early));
    if (exchange->open) {
        flow_report(self, NULL);
        pass_replies(self);
    }
    g_hash_table_remove(self->guest->exchanges, &exchange->key);
}

static flow *find_or_start(guest *owner, const struct ends *ends)
{
    int64_t key =
        (int64_t)((uint64_t)ends->address << 32 | (uint32_t)ends->port << 16 | ends->guest_port);
    flow *self = g_hash_table_lookup(owner->exchanges, &key);

    if (!self && (self = flow_start(owner, FLOW_UDP, ends, serve))) {
        self->data =
            g_memdup2(&(struct exchange){ key, .used_ms = now_ms() }, sizeof(struct exchange));
        g_hash_table_insert(owner->exchanges, &((struct exchange *)self->data)->key, self);
    }
    return self;
}

void datagram_forward(guest *owner, const struct ends *ends, const void *data, size_t size)
{
    flow *self = find_or_start(owner, ends);
    struct exchange *exchange = self ? self->data : NULL;

    if (!exchange) {
        datagram_refuse(ends, ICMP_PKT_FILTERED);
    } else if (exchange->open) {
        send_on(self, data, size);
    } else if (exchange->waiting_bytes < WAITING_BYTES_MAX) {
        g_queue_push_tail(&exchange->waiting, g_bytes_new(data, size));
        /* Even an empty one takes memory. */
        exchange->waiting_bytes += size + 128;
    }
}
