/* paddock-guest: PID 1 of every guest. It mounts the root, then serves its node. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/reboot.h>
#include <termios.h>

#include "common/base/fd.h"
#include "common/channel/channel.h"
#include "common/loop/io.h"
#include "images/guest/base/handlers.h"
#include "images/guest/boot/boot.h"
#include "images/guest/commands/process.h"
#include "images/guest/files/tuning.h"
#include "images/guest/idle.h"
#include "images/guest/tools/tools.h"

/* The console is discarded, so the answer to each call is the only way to say it. */
static GError *boot_failure;

static bool answer(enum method_id id, const void *request, void *response, GError **err)
{
    DISPATCH_GUEST_UNARY(id, serve, request, response, err);
    g_assert_not_reached();
}

static bool serve(const struct method *method, stream *call, GError **err)
{
    if (boot_failure)
        return fail_with(err, boot_failure);
    if (method->route != PB_ROUTE_GUEST)
        return fail(err, CODE_UNIMPLEMENTED, "%s is not a guest's method", method->path);
    DISPATCH_GUEST_STREAM(method->id, serve, call, err);
    scoped_pb void *request = stream_expect(call, method->request, err);
    /* Not for pb_free: a handler only lends it what it points to. */
    g_autofree void *response = g_malloc(method->response->sizeof_message);

    protobuf_c_message_init(method->response, response);
    return request && answer(method->id, request, response, err) &&
           stream_send_pb(call, response, err);
}

/* A port without its node polls as hung up, so only an edge says that one has come. */
static bool wait_for_node(int port, GError **err)
{
    g_autoptr(io) edges = io_new(epoll_create1(EPOLL_CLOEXEC), err);
    struct epoll_event event = { .events = EPOLLIN | EPOLLOUT | EPOLLET };
    struct pollfd state = { .fd = port };

    if (!edges)
        return false;
    if (epoll_ctl(io_fd(edges), EPOLL_CTL_ADD, port, &event) < 0)
        return fail_errno(err, "watch the channel");
    while (poll(&state, 1, 0) > 0) {
        if (!io_wait(edges, UV_READABLE, err))
            return false;
        epoll_wait(io_fd(edges), &event, 1, 0);
    }
    return true;
}

static bool run(GError **err)
{
    if (boot_mount_root(&boot_failure))
        processes_start(&boot_failure);
    files_tune();
    idle_stop_timer();
    scoped_fd int port = boot_open_device(CHANNEL_DEVICE, err);
    while (port >= 0 && wait_for_node(port, err)) {
        g_autoptr(channel) node = channel_to_node(fcntl(port, F_DUPFD_CLOEXEC, 0), serve, err);

        if (!node)
            return false;
        channel_wait_lost(node);
    }
    return false;
}

static int run_and_report(void *unused)
{
    g_autoptr(GError) error = NULL;

    run(&error);
    (void)fprintf(stderr, "paddock-guest: %s\n", (boot_failure ?: error)->message);
    /* Exiting would bury that line under a kernel panic. */
    tcdrain(STDERR_FILENO);
    reboot(RB_AUTOBOOT);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (getpid() != 1 && argc > 0 && access(TOOLS_BIN, F_OK) == 0)
        return shim_main(argv);
    if (getpid() != 1) {
        (void)fputs("paddock-guest runs only as a guest's first process\n", stderr);
        return EXIT_FAILURE;
    }
    return fiber_main(run_and_report, NULL);
}
