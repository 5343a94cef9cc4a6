/* Stands between paddock-guest and its channel, and chooses the calls that get a lie. */
#include "tests/rogue/rogue.h"

#include <poll.h>

#include "common/channel/frame.h"
#include "common/loop/io.h"

/* The linker's --wrap gives these their meaning. */
#define DIVERT(name)                                                                               \
    typeof(name) real_##name __asm__("__real_" #name), our_##name __asm__("__wrap_" #name)
DIVERT(channel_to_node);
DIVERT(frame_read);
DIVERT(io_write);

static int line;
static bool dripping;
static channel_serve_fn honestly;
static lie_fn armed[METHOD_COUNT];
static uint32_t latest_ids[METHOD_COUNT];

void line_write(const void *data, size_t size)
{
    while (size > 0 && poll(&(struct pollfd){ line, POLLOUT }, 1, -1) > 0) {
        ssize_t written = write(line, data, size);

        size -= MAX(written, 0);
        data = (const char *)data + MAX(written, 0);
    }
}

void line_drip(void)
{
    dripping = true;
}

bool our_io_write(io *to, const void *data, size_t size, GError **err)
{
    if (!dripping)
        return real_io_write(to, data, size, err);
    for (size_t i = 0; i < size; i++)
        if (!real_io_write(to, (const char *)data + i, 1, err) || !fiber_sleep(1, err))
            return false;
    return true;
}

ssize_t our_frame_read(const uint8_t *data, size_t size, struct frame *frame)
{
    ssize_t used = real_frame_read(data, size, frame);

    if (used > 0 && frame->type == FRAME_OPEN) {
        g_autofree char *path = g_strndup((const char *)frame->payload, frame->size);

        latest_ids[method_find(path)->id] = frame->call;
    }
    return used;
}

/* The words of a command's shell line. The request is left for its handler. */
static GStrv peek_at_command(stream *call)
{
    while (!call->inbox.head && waitq_wait(&call->changed, NULL))
        continue;
    g_autoptr(PbOpening) opening =
        call->inbox.head ? pb_unpack(PB_TYPE(Opening), call->inbox.head->data, NULL) : NULL;

    return g_strsplit(opening ? opening->start->cmd : "", " ", 0);
}

static bool arm(lie_fn lie, char **names, stream *call, GError **err)
{
    PbEnded ended = PB_INIT(Ended);
    PbRunEvent event = PB_INIT(RunEvent);
    unsigned found = 0;

    for (size_t id = 0; id < METHOD_COUNT; id++) {
        if (methods[id].route == PB_ROUTE_GUEST &&
            g_strv_contains((const char *const *)names, strrchr(methods[id].path, '/') + 1)) {
            armed[id] = lie;
            found++;
        }
    }
    ended.reason = PB_END_REASON_EXIT;
    ended.exit_code = found != g_strv_length(names);
    event.event_case = PB_RUN_EVENT_ENDED;
    event.ended = &ended;
    return stream_send_pb(call, &event, err);
}

static bool serve(const struct method *method, stream *call, GError **err)
{
    const struct victim victim = { method, call, latest_ids[method->id] };
    g_auto(GStrv) words = method->id == METHOD_EXEC ? peek_at_command(call) : NULL;
    lie_fn lie = armed[method->id];

    if (words && g_strcmp0(words[0], "lie") == 0 && words[1]) {
        lie = lie_find(words[1]);
        if (lie && words[2])
            return arm(lie, words + 2, call, err);
    }
    return lie ? lie(&victim, err) : honestly(method, call, err);
}

channel *our_channel_to_node(int fd, channel_serve_fn handlers, GError **err)
{
    line = fd;
    honestly = handlers;
    return real_channel_to_node(fd, serve, err);
}
