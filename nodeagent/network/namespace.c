#include "nodeagent/network/namespace.h"

#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/mount.h>

#include "common/base/fd.h"
#include "common/base/netif.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"

#define NAMES_DIR "/run/netns"
#define OWN_NAMESPACE "/proc/thread-self/ns/net"

static const char *const sysctls[][2] = {
    { "net/ipv4/ip_forward", "0" },
    /* ARP is not filtered: answer only for a tap's own address, and only to its own guest. */
    { "net/ipv4/conf/all/arp_ignore", "2" },
    { "net/ipv4/conf/all/rp_filter", "1" },
    /* A guest should hear of every refusal at once. */
    { "net/ipv4/icmp_ratemask", "0" },
};

static char *path;
static int outside = -1;
static int inside = -1;

static void leave(void)
{
    if (setns(outside, CLONE_NEWNET) < 0)
        g_error("cannot return to the host's network namespace");
}

static bool create(GError **err)
{
    scoped_fd int name = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0444);

    if (name < 0 || unshare(CLONE_NEWNET) < 0 ||
        mount(OWN_NAMESPACE, path, NULL, MS_BIND, NULL) < 0)
        return fail_errno(err, "make the network namespace %s", path);
    return true;
}

/*
 * What the firewall steers keeps its destination, so the kernel must take every address as its
 * own. The table is the last to be tried, after the taps' routes.
 */
static bool route_all_here(GError **err)
{
    _Alignas(struct nlmsghdr) char buffer[1024] = { 0 };
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    struct rtmsg *route = mnl_nlmsg_put_extra_header(request, sizeof *route);
    scoped_fd int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    ssize_t size;

    request->nlmsg_type = RTM_NEWROUTE;
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE;
    *route = (struct rtmsg){
        .rtm_family = AF_INET,
        .rtm_table = RT_TABLE_DEFAULT,
        .rtm_protocol = RTPROT_STATIC,
        .rtm_scope = RT_SCOPE_HOST,
        .rtm_type = RTN_LOCAL,
    };
    mnl_attr_put_u32(request, RTA_OIF, if_nametoindex("lo"));
    if (send(fd, request, request->nlmsg_len, 0) < 0 ||
        (size = recv(fd, buffer, sizeof buffer, 0)) < 0 ||
        mnl_cb_run(buffer, size, 0, 0, NULL, NULL) == MNL_CB_ERROR)
        return fail_errno(err, "route guests' packets to the gateway");
    return true;
}

static bool configure(GError **err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sysctls); i++)
        if (!sysctl_set(sysctls[i][0], sysctls[i][1], err))
            return false;
    /* Absent on a host without IPv6. The firewall drops it either way. */
    sysctl_set("net/ipv6/conf/default/disable_ipv6", "1", NULL);
    return route_all_here(err);
}

bool namespace_open(const char *store_id, GError **err)
{
    path = g_strconcat(NAMES_DIR "/paddock-", store_id, NULL);
    outside = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
    if (!folder_make(NAMES_DIR, 0755, err))
        return false;
    scoped_fd int named = open(path, O_RDONLY | O_CLOEXEC);
    if (setns(named, CLONE_NEWNET) < 0 && !create(err))
        return false;
    inside = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
    bool ok = configure(err);
    leave();
    return ok;
}

void namespace_remove(void)
{
    /* Unlinking detaches the mount in every other mount namespace, the host's included. */
    while (umount2(path, MNT_DETACH) == 0)
        continue;
    unlink(path);
}

struct job {
    bool (*fn)(void *arg, GError **err);
    void *arg;
};

static bool run_inside(void *arg, GError **err)
{
    const struct job *job = arg;

    if (setns(inside, CLONE_NEWNET) < 0)
        return fail_errno(err, "enter the network namespace");
    bool ok = job->fn(job->arg, err);
    leave();
    return ok;
}

bool namespace_offload(bool (*fn)(void *arg, GError **err), void *arg, GError **err)
{
    return fiber_offload(run_inside, &(struct job){ fn, arg }, err);
}
