#include "nodeagent/network/netfilter.h"

#include <errno.h>

#define MESSAGE_SIZE_MAX 4096
#define REPLY_SIZE 32768

static struct mnl_socket *netlink;
static GMutex lock;

bool netfilter_open(GError **err)
{
    /* Kept open: closing one waits for an RCU grace period. */
    netlink = mnl_socket_open2(NETLINK_NETFILTER, SOCK_CLOEXEC | SOCK_NONBLOCK);
    return (netlink && mnl_socket_bind(netlink, 0, MNL_SOCKET_AUTOPID) == 0) ||
           fail_errno(err, "reach nftables");
}

static char *next_message(struct nft_batch *batch)
{
    if (batch->last)
        batch->used += batch->last->nlmsg_len;
    g_assert(batch->used + MESSAGE_SIZE_MAX < sizeof batch->buffer);
    batch->last = (struct nlmsghdr *)(batch->buffer + batch->used);
    return (char *)batch->last;
}

struct nlmsghdr *nft_query(struct nft_batch *batch, uint16_t type, uint16_t flags)
{
    return nftnl_nlmsg_build_hdr(next_message(batch), type, NFPROTO_INET, flags, 0);
}

struct nlmsghdr *nft_change(struct nft_batch *batch, uint16_t type, uint16_t flags)
{
    if (!batch->last)
        nftnl_batch_begin(next_message(batch), 0);
    return nft_query(batch, type, flags);
}

bool nft_fetch(struct nft_batch *batch, mnl_cb_t on_reply, void *arg, GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    _Alignas(struct nlmsghdr) char reply[REPLY_SIZE];
    int cause = 0;
    ssize_t size;

    if (mnl_socket_sendto(netlink, batch->buffer, batch->used + batch->last->nlmsg_len) < 0)
        return fail_errno(err, "nftables");
    /* The kernel answers within the send, so an empty socket means that it has said everything. */
    while ((size = mnl_socket_recvfrom(netlink, reply, sizeof reply)) > 0)
        if (mnl_cb_run(reply, size, 0, 0, on_reply, arg) == MNL_CB_ERROR && !cause)
            cause = errno;
    if (cause)
        errno = cause;
    return (!cause && errno == EAGAIN) || fail_errno(err, "nftables");
}

bool nft_commit(struct nft_batch *batch, GError **err)
{
    nftnl_batch_end(next_message(batch), 0);
    return nft_fetch(batch, NULL, NULL, err);
}
