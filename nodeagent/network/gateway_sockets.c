#include "nodeagent/network/gateway_sockets.h"

#include <netinet/tcp.h>

#include "nodeagent/network/namespace.h"
#include "nodeagent/network/netfilter.h"

/* After those, whose names it would define again. */
#include <linux/filter.h>
#include <linux/netfilter/nfnetlink_log.h>

/* Of a queue that every guest shares: room for several guests' bursts. */
#define QUEUE_BYTES (16 << 20)
#define BACKLOG 4096
/* Of each connection. The link is short, and a guest that does not read must not hold much. */
#define CONNECTION_BYTES (512 << 10)

static bool set(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

static bool open_inet(int *fd, int type, int protocol)
{
    *fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
    return *fd >= 0 && set(*fd, SOL_IP, IP_TRANSPARENT, 1);
}

static bool bind_port(int fd, uint16_t port)
{
    struct sockaddr_in any = { AF_INET, htons(port) };

    return bind(fd, (struct sockaddr *)&any, sizeof any) == 0;
}

/* Connections inherit the options. With no linger, those of a gateway that dies are reset. */
static bool open_listener(int *fd)
{
    static const struct linger none = { .l_onoff = 1 };

    return open_inet(fd, SOCK_STREAM, 0) && set(*fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
           set(*fd, SOL_SOCKET, SO_RCVBUFFORCE, CONNECTION_BYTES) &&
           set(*fd, SOL_SOCKET, SO_SNDBUFFORCE, CONNECTION_BYTES) &&
           set(*fd, SOL_SOCKET, SO_KEEPALIVE, 1) && set(*fd, SOL_TCP, TCP_KEEPIDLE, 60) &&
           set(*fd, SOL_TCP, TCP_KEEPINTVL, 60) && set(*fd, SOL_TCP, TCP_NODELAY, 1) &&
           setsockopt(*fd, SOL_SOCKET, SO_LINGER, &none, sizeof none) == 0 &&
           /* The link has no bottleneck to find, and BBR's pacing would cost a timer a packet. */
           setsockopt(*fd, SOL_TCP, TCP_CONGESTION, "reno", strlen("reno")) == 0 &&
           bind_port(*fd, GATEWAY_PORT) && listen(*fd, BACKLOG) == 0;
}

static bool open_receiver(int *fd, uint16_t port)
{
    return open_inet(fd, SOCK_DGRAM, 0) && set(*fd, SOL_IP, IP_RECVORIGDSTADDR, 1) &&
           set(*fd, SOL_SOCKET, SO_RCVBUFFORCE, QUEUE_BYTES) && bind_port(*fd, port);
}

static bool open_sender(int *fd, int protocol)
{
    /* A raw socket would get a copy of all that comes in. */
    struct sock_filter nothing = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = { 1, &nothing };

    return open_inet(fd, SOCK_RAW, protocol) && set(*fd, SOL_SOCKET, SO_SNDBUFFORCE, QUEUE_BYTES) &&
           set(*fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_OMIT) &&
           setsockopt(*fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

static bool open_log(int *fd)
{
    _Alignas(struct nlmsghdr) char buffer[1024] = { 0 };
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    struct nfgenmsg *group = mnl_nlmsg_put_extra_header(request, sizeof *group);
    struct nfulnl_msg_config_cmd command = { NFULNL_CFG_CMD_BIND };
    struct nfulnl_msg_config_mode mode = { .copy_mode = NFULNL_COPY_PACKET };
    ssize_t size;

    request->nlmsg_type = NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG;
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
    group->res_id = htons(REFUSALS_GROUP);
    mnl_attr_put(request, NFULA_CFG_CMD, sizeof command, &command);
    mnl_attr_put(request, NFULA_CFG_MODE, sizeof mode, &mode);
    *fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
    return *fd >= 0 && set(*fd, SOL_NETLINK, NETLINK_NO_ENOBUFS, 1) &&
           set(*fd, SOL_SOCKET, SO_RCVBUFFORCE, QUEUE_BYTES) &&
           send(*fd, request, request->nlmsg_len, 0) >= 0 &&
           (size = recv(*fd, buffer, sizeof buffer, MSG_DONTWAIT)) >= 0 &&
           (((struct nlmsghdr *)buffer)->nlmsg_type != NLMSG_ERROR ||
            mnl_cb_run(buffer, size, 0, 0, NULL, NULL) != MNL_CB_ERROR);
}

static bool open_all(void *arg, GError **err)
{
    int *fds = arg;

    if (!open_listener(&fds[GATEWAY_FD_CONNECTIONS]) ||
        !open_receiver(&fds[GATEWAY_FD_LOOKUPS], DNS_PORT) ||
        !open_receiver(&fds[GATEWAY_FD_DATAGRAMS], GATEWAY_PORT) ||
        !open_sender(&fds[GATEWAY_FD_UDP_OUT], IPPROTO_UDP) ||
        !open_sender(&fds[GATEWAY_FD_ICMP_OUT], IPPROTO_ICMP))
        return fail_errno(err, "open the gateway's sockets");
    return open_log(&fds[GATEWAY_FD_REFUSALS]) || fail_errno(err, "follow the firewall's log");
}

bool gateway_sockets_open(int fds[static GATEWAY_FD_END], GError **err)
{
    return namespace_offload(open_all, fds, err);
}
