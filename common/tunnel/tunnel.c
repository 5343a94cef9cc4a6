#include "common/tunnel/tunnel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

/* With its envelope, this fits one frame of the guest channel. */
#define CHUNK_SIZE (((size_t)64 << 10) - 64)

#define DROPPED "the connection broke: "

struct tunnel {
    io *socket;
    stream *call;
    const PbPortData *early;
    int flowing; /* directions */
    GError *failure;
    struct waitq changed;
};

/* What goes wrong with the socket is no fault of Paddock's. */
static bool fail_socket(GError **err)
{
    if (error_code(*err) == CODE_INTERNAL)
        (*err)->code = CODE_ABORTED;
    return fail_within(err, DROPPED);
}

static void end_direction(struct tunnel *self, const GError *error)
{
    if (error && !self->failure)
        self->failure = g_error_copy(error);
    self->flowing--;
    waitq_wake(&self->changed);
}

static void send_all(void *arg)
{
    /* Shared: what is read into it is packed before the next wait. */
    static uint8_t chunk[CHUNK_SIZE];
    struct tunnel *self = arg;
    g_autoptr(GError) error = NULL;
    PbPortData message = PB_INIT(PortData);

    /* If the call is over, receiving says why. */
    do {
        message.data = (ProtobufCBinaryData){ sizeof chunk, chunk };
        if (!io_read(self->socket, chunk, &message.data.len, &error)) {
            fail_socket(&error);
            break;
        }
        message.end = message.data.len == 0;
    } while (stream_send_pb(self->call, &message, NULL) && !message.end);
    end_direction(self, error);
}

static bool deliver(struct tunnel *self, const PbPortData *message, GError **err)
{
    if (!io_write(self->socket, message->data.data, message->data.len, err))
        return fail_socket(err);
    if (message->end)
        shutdown(io_fd(self->socket), SHUT_WR);
    return true;
}

static void receive_all(void *arg)
{
    struct tunnel *self = arg;
    g_autoptr(GError) error = NULL;
    bool more = deliver(self, self->early, &error);

    /* A caller waits for the status: leaving would reset what is still on its way. */
    for (bool ended = self->early->end; more && !(ended && self->call->is_callee);) {
        g_autoptr(PbPortData) message = NULL;

        more = stream_recv_pb(self->call, PB_TYPE(PortData), &message, &error) && message &&
               deliver(self, message, &error);
        ended = message && message->end;
    }
    if (!error)
        shutdown(io_fd(self->socket), SHUT_WR);
    end_direction(self, error);
}

static bool carry(struct tunnel *self, GError **err)
{
    g_autoptr(fiber) sender = fiber_spawn(send_all, self);
    g_autoptr(fiber) receiver = fiber_spawn(receive_all, self);

    while (self->flowing && !self->failure)
        if (!waitq_wait(&self->changed, err))
            return false;
    return !self->failure || fail_with(err, self->failure);
}

bool tunnel_carry(io *socket, stream *call, const PbPortData *early, GError **err)
{
    struct tunnel self = { socket, call, early, .flowing = 2 };
    const struct linger abrupt = { .l_onoff = 1 };

    setsockopt(io_fd(socket), IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    bool ok = carry(&self, err);
    g_clear_error(&self.failure);
    if (!ok)
        setsockopt(io_fd(socket), SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
    return ok;
}

bool tunnel_was_dropped(const GError *error)
{
    return g_str_has_prefix(error->message, DROPPED);
}
