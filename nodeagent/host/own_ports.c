#include "nodeagent/host/own_ports.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

/* After those, whose names they would define again. */
#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>

#include "common/base/fd.h"
#include "nodeagent/host/files.h"

#define REPLY_SIZE 32768

/* By what a link in /proc/PID/fd says of it. */
static int add_listener(const struct nlmsghdr *reply, void *listeners)
{
    const struct inet_diag_msg *found = mnl_nlmsg_get_payload(reply);

    g_hash_table_insert(listeners, g_strdup_printf("socket:[%u]", found->idiag_inode),
                        GUINT_TO_POINTER(ntohs(found->id.idiag_sport)));
    return MNL_CB_OK;
}

static bool list_listeners(uint8_t family, GHashTable *listeners, GError **err)
{
    _Alignas(struct nlmsghdr) char buffer[REPLY_SIZE];
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    struct inet_diag_req_v2 *filter = mnl_nlmsg_put_extra_header(request, sizeof *filter);
    scoped_fd int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    request->nlmsg_type = SOCK_DIAG_BY_FAMILY;
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    *filter = (struct inet_diag_req_v2){ family, IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN };
    int status = send(fd, request, request->nlmsg_len, 0) < 0 ? MNL_CB_ERROR : MNL_CB_OK;
    while (status == MNL_CB_OK) {
        ssize_t size = recv(fd, buffer, sizeof buffer, 0);

        status = size < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer, size, 0, 0, add_listener, listeners);
    }
    return status == MNL_CB_STOP || fail_errno(err, "list the listening sockets");
}

static bool is_ours(const char *pid)
{
    g_autofree char *path = g_strconcat("/proc/", pid, "/comm", NULL);
    g_autofree char *name = NULL;

    return g_ascii_isdigit(*pid) && g_file_get_contents(path, &name, NULL, NULL) &&
           (g_str_equal(name, "etcd\n") || g_str_has_prefix(name, "paddock")) &&
           /* It has thousands of sockets, and listens on none out here. */
           !g_str_equal(name, "paddock-gateway\n");
}

static void add_ports_of(const char *pid, GHashTable *listeners, GArray *ports)
{
    g_autofree char *folder = g_strconcat("/proc/", pid, "/fd", NULL);
    g_auto(GStrv) fds = folder_list(folder);

    for (char **fd = fds; *fd; fd++) {
        g_autofree char *path = g_build_filename(folder, *fd, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        uint32_t port = target ? GPOINTER_TO_UINT(g_hash_table_lookup(listeners, target)) : 0;

        if (port)
            g_array_append_val(ports, port);
    }
}

bool own_ports_find(GArray *ports, GError **err)
{
    g_autoptr(GHashTable) listeners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!list_listeners(AF_INET, listeners, err) || !list_listeners(AF_INET6, listeners, err))
        return false;
    g_auto(GStrv) pids = folder_list("/proc");
    for (char **pid = pids; *pid; pid++)
        if (is_ours(*pid))
            add_ports_of(*pid, listeners, ports);
    return true;
}
