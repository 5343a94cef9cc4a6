#include "images/guest/network/sever.h"

#include <dirent.h>
#include <fcntl.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>

#include "common/base/fd.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool no_sockets;

void sever_prepare(void)
{
    scoped_fd int counts = open("/proc/net/sockstat", O_RDONLY | O_CLOEXEC);
    char text[256] = "";

    /* "alloc" counts IPv6's too, which may carry IPv4. */
    no_sockets = read(counts, text, sizeof text - 1) > 0 && strstr(text, " alloc 0 ");
}

static uint32_t own_address(int socket)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = { .v6 = { 0 } };

    getsockname(socket, &name.any, &(socklen_t){ sizeof name });
    if (name.any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&name.v6.sin6_addr))
        return ntohl(name.v6.sin6_addr.s6_addr32[3]);
    return name.any.sa_family == AF_INET ? ntohl(name.v4.sin_addr.s_addr) : 0;
}

static void sever_socket(int socket, uint32_t address)
{
    struct tcp_info info;

    if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info }) == 0 &&
        info.tcpi_state != TCP_LISTEN && info.tcpi_state != TCP_CLOSE &&
        own_address(socket) == address)
        /* Its owner then gets ECONNRESET. */
        (void)!connect(socket, &(struct sockaddr){ AF_UNSPEC }, sizeof(struct sockaddr));
}

static void sever_process(const char *pid, uint32_t address)
{
    static const char mark[] = "socket:";
    g_autofree char *path = g_strconcat("/proc/", pid, "/fd", NULL);
    g_autoptr(DIR) files = opendir(path);
    scoped_fd int process = pidfd_open((pid_t)strtol(pid, NULL, 10), 0);

    for (struct dirent *file; files && (file = readdir(files));) {
        char kind[sizeof mark] = "";

        if (readlinkat(dirfd(files), file->d_name, kind, sizeof kind - 1) < 0 ||
            !g_str_equal(kind, mark))
            continue;
        scoped_fd int socket = pidfd_getfd(process, (int)strtol(file->d_name, NULL, 10), 0);
        sever_socket(socket, address);
    }
}

void sever_connections(uint32_t address)
{
    g_autoptr(DIR) processes = no_sockets ? NULL : opendir("/proc");

    for (struct dirent *process; processes && (process = readdir(processes));)
        if (g_ascii_isdigit(*process->d_name))
            sever_process(process->d_name, address);
}

void sever_neighbour(uint32_t gateway)
{
    scoped_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in peer = { AF_INET, .sin_addr.s_addr = htonl(gateway) };
    struct arpreq request = { .arp_dev = "eth0" };

    memcpy(&request.arp_pa, &peer, sizeof peer);
    ioctl(fd, SIOCDARP, &request);
}
