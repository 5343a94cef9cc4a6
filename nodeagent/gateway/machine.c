#include "nodeagent/gateway/machine.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "common/network/rules.h"
#include "nodeagent/gateway/settings.h"

static int routes = -1;

bool machine_open(GError **err)
{
    routes = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);
    return routes >= 0 || fail_errno(err, "reach the routing table");
}

static int read_type(const struct nlmsghdr *reply, void *type)
{
    *(int *)type = ((const struct rtmsg *)mnl_nlmsg_get_payload(reply))->rtm_type;
    return MNL_CB_STOP;
}

bool machine_has(uint32_t address)
{
    _Alignas(struct nlmsghdr) char buffer[1024];
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    struct rtmsg *route = mnl_nlmsg_put_extra_header(request, sizeof *route);
    int type = RTN_LOCAL;
    ssize_t size;

    request->nlmsg_type = RTM_GETROUTE;
    request->nlmsg_flags = NLM_F_REQUEST;
    *route = (struct rtmsg){ .rtm_family = AF_INET, .rtm_dst_len = 32 };
    mnl_attr_put_u32(request, RTA_DST, htonl(address));
    /* The kernel answers within the send. */
    if (send(routes, request, request->nlmsg_len, 0) < 0 ||
        (size = recv(routes, buffer, sizeof buffer, 0)) < 0)
        return true;
    /* These say that no route leads there, as on a host that has only its proxy. */
    if (mnl_cb_run(buffer, size, 0, 0, read_type, &type) == MNL_CB_ERROR)
        return errno != ENETUNREACH && errno != EHOSTUNREACH && errno != EACCES && errno != EINVAL;
    return type != RTN_UNICAST;
}

static bool is_loopback(uint32_t address)
{
    return address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* A range that holds nothing but loopback addresses was opened for them. */
static bool is_in_loopback_range(const PbEgress *egress, uint32_t address, uint16_t port)
{
    for (size_t i = 0; i < egress->n_reachable; i++) {
        struct net_entry range;

        if (entry_parse(egress->reachable[i], &range, NULL) && is_loopback(range.address) &&
            range.prefix >= 32 - IN_CLASSA_NSHIFT &&
            (address & prefix_mask(range.prefix)) == range.address &&
            (range.all_ports || range.port == port))
            return true;
    }
    return false;
}

const char *machine_judge(const guest *owner, uint32_t address, uint16_t port, bool here)
{
    bool singled_out = policy_singles_out(owner->policy, address, port);

    if (here)
        return singled_out || is_in_loopback_range(owner->egress, address, port)
                   ? NULL
                   : "an address of the node, which the operator has not opened by itself";
    /* There is no telling where Paddock listens on another machine. */
    if (g_hash_table_contains(settings.cluster, GUINT_TO_POINTER(address)) &&
        (!singled_out || policy_singles_out(owner->policy, address, UNNAMED_PORT)))
        return "an address of the cluster, which the operator opens only port by port";
    return NULL;
}
