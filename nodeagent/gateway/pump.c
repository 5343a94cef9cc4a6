#include "nodeagent/gateway/pump.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sock_diag.h>

#define PIPE_SIZE (1 << 20)
#define MOVE_MIN ((size_t)16 << 10)

/*
 * All connections share it, so it is emptied before any wait. The kernel rations an unprivileged
 * user's pipes, and one guest that does not read would otherwise use them up.
 */
static int conduit[2];

bool pump_open(GError **err)
{
    if (pipe2(conduit, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(err, "make a pipe");
    /* A host that allows less only costs speed. */
    fcntl(conduit[0], F_SETPIPE_SZ, PIPE_SIZE);
    return true;
}

/* A server that has answered and closed takes no more, and its answer must still arrive. */
static bool fail_writing(flow *self, const io *to)
{
    if (to == self->client)
        flow_cut(self, NULL);
    return false;
}

bool pump_write(flow *self, io *to, const void *data, size_t size)
{
    return !self->cut &&
           (io_write(to, data, size, NULL) || (fiber_check(NULL) && fail_writing(self, to)));
}

bool pump_read(flow *self, io *from, void *buffer, size_t *size)
{
    size_t portion = flow_await_turn(self);

    *size = MIN(*size, portion);
    if (portion && io_read(from, buffer, size, NULL)) {
        flow_charge(self, *size);
        return !self->cut;
    }
    if (fiber_check(NULL))
        flow_cut(self, NULL);
    return false;
}

/* About as much as the socket will take without waiting. */
static size_t room_in(const io *socket)
{
    uint32_t memory[SK_MEMINFO_VARS] = { 0 };

    getsockopt(io_fd(socket), SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof memory });
    size_t queued = MIN(memory[SK_MEMINFO_WMEM_QUEUED], memory[SK_MEMINFO_SNDBUF]);
    return MAX((memory[SK_MEMINFO_SNDBUF] - queued) / 8 * 7, MOVE_MIN);
}

static bool empty_conduit(flow *self, io *to, size_t size)
{
    ssize_t sent = splice(conduit[0], NULL, io_fd(to), NULL, size, SPLICE_F_NONBLOCK);
    size_t left = size - MAX(sent, 0);
    bool failed = sent < 0 && errno != EAGAIN;

    if (!left)
        return true;
    g_autofree char *rest = g_malloc(left);
    /* Bytes left in it would reach another sandbox. */
    if (read(conduit[0], rest, left) != (ssize_t)left)
        g_error("cannot empty the pipe");
    return failed ? fail_writing(self, to) : pump_write(self, to, rest, left);
}

void pump(flow *self, io *from, io *to)
{
    size_t portion;

    /* Waiting each time gives every other connection its turn. */
    while (io_wait(from, UV_READABLE, NULL) && (portion = flow_await_turn(self))) {
        size_t room = room_in(to);
        ssize_t count =
            splice(io_fd(from), NULL, conduit[1], NULL, MIN(room, portion), SPLICE_F_NONBLOCK);

        /* splice stops at TCP's urgent mark and never passes it, which a plain read does. */
        if (count <= 0 && (count == 0 || errno == EAGAIN)) {
            char byte;

            count = recv(io_fd(from), &byte, 1, 0);
            if (count == 1 && !pump_write(self, to, &byte, 1))
                return;
            if (count == 1 || (count < 0 && errno == EAGAIN))
                continue;
        }
        if (count < 0)
            flow_cut(self, NULL);
        else if (count == 0)
            shutdown(io_fd(to), SHUT_WR);
        else
            flow_charge(self, count);
        if (count <= 0 || !empty_conduit(self, to, count))
            return;
    }
}
