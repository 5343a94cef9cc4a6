#include "common/channel/channel.h"

#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/base/random.h"
#include "common/channel/private.h"

static void clear_channel(void *arg)
{
    channel *self = arg;

    io_close(self->line);
    g_byte_array_unref(self->in);
    g_byte_array_unref(self->out);
    g_hash_table_unref(self->calls);
    g_clear_error(&self->lost);
}

void channel_unref(channel *self)
{
    g_rc_box_release_full(self, clear_channel);
}

static gboolean break_call(void *id, void *call, void *cause)
{
    stream_break(call, cause);
    return TRUE;
}

static void lose(channel *self, const char *why)
{
    if (self->lost)
        return;
    fail(&self->lost, CODE_UNAVAILABLE, "%s", why);
    g_hash_table_foreach_remove(self->calls, break_call, self->lost);
    if (self->reader)
        fiber_cancel(self->reader);
    fiber_cancel(self->writer);
    waitq_wake(&self->changed);
}

static size_t read_greeting(channel *self, const uint8_t *data, size_t size)
{
    const uint8_t *nonce;
    size_t used = frame_find_greeting(data, size, &nonce);

    if (nonce && self->is_node) {
        self->greeted = memcmp(nonce, self->nonce, NONCE_SIZE) == 0;
        if (self->greeted && !frame_greeting_matches(nonce))
            lose(self, "the guest speaks another version of the channel than its node; restart the "
                       "sandbox, or resume it with --disk-only");
    } else if (nonce) {
        self->greeted = true;
        g_byte_array_set_size(self->out, 0);
        frame_write_greeting(self->out, nonce);
        waitq_wake(&self->changed);
    }
    return used;
}

/* To a guest, bytes that are not a frame are a new node's padding. */
static void start_over(channel *self)
{
    g_autoptr(GError) cause = NULL;

    fail(&cause, CODE_UNAVAILABLE, "the node started again");
    g_hash_table_foreach_remove(self->calls, break_call, cause);
    self->greeted = false;
}

static void read_frames(channel *self)
{
    size_t done = 0;

    while (!self->lost) {
        const uint8_t *data = self->in->data + done;
        size_t size = self->in->len - done;
        struct frame frame;
        bool greeted = self->greeted;
        ssize_t used =
            greeted ? frame_read(data, size, &frame) : (ssize_t)read_greeting(self, data, size);

        if (used == 0)
            break;
        if (used > 0 && (!greeted || calls_receive(self, &frame)))
            done += used;
        else if (self->is_node)
            lose(self, "the guest broke the rules of its channel");
        else
            start_over(self);
    }
    g_byte_array_remove_range(self->in, 0, done);
}

static bool read_more(channel *self)
{
    size_t held = self->in->len;
    size_t size = 2 * FRAME_PAYLOAD_MAX;

    g_byte_array_set_size(self->in, held + size);
    bool more = io_read(self->line, self->in->data + held, &size, NULL) && size;
    g_byte_array_set_size(self->in, more ? held + size : held);
    return more;
}

static void read_line(void *arg)
{
    channel *self = arg;

    while (read_more(self))
        read_frames(self);
    if (!self->reads_held)
        lose(self, "the guest stopped");
    self->reader = NULL;
    waitq_wake(&self->changed);
    channel_unref(self);
}

static void wake_call(void *id, void *call, void *unused)
{
    stream_wake(call);
}

static void write_line(void *arg)
{
    channel *self = arg;

    while (!self->lost) {
        if (!self->out->len || self->writes_held) {
            waitq_wait(&self->changed, NULL);
            continue;
        }
        g_autoptr(GByteArray) batch = g_steal_pointer(&self->out);
        /* A busy line's next batch is as large, and growing to it would copy it twice. */
        self->out = g_byte_array_sized_new(batch->len);
        if (batch->len >= BACKLOG_MAX)
            g_hash_table_foreach(self->calls, wake_call, NULL);
        self->writing = true;
        if (!io_write(self->line, batch->data, batch->len, NULL))
            lose(self, "the guest stopped");
        self->writing = false;
    }
    channel_unref(self);
}

static channel *channel_new(int fd, bool is_node, channel_serve_fn serve, GError **err)
{
    io *line = io_new(fd, err);

    if (!line)
        return NULL;
    channel *self = g_rc_box_new0(channel);
    self->line = line;
    self->is_node = is_node;
    self->serve = serve;
    self->calls_max = CHANNEL_CALLS_MAX;
    self->in = g_byte_array_new();
    self->out = g_byte_array_new();
    self->calls = g_hash_table_new(NULL, NULL);
    self->next_id = is_node ? 1 : 2;
    self->reader = fiber_go(read_line, g_rc_box_acquire(self));
    self->writer = fiber_go(write_line, g_rc_box_acquire(self));
    return self;
}

channel *channel_to_guest(int fd, bool torn, channel_serve_fn serve, GError **err)
{
    channel *self = channel_new(fd, true, serve, err);

    if (self) {
        random_bytes(self->nonce, sizeof self->nonce);
        frame_write_padding(self->out, torn ? FRAME_PAYLOAD_MAX : 0);
        frame_write_greeting(self->out, self->nonce);
    }
    return self;
}

channel *channel_to_node(int fd, channel_serve_fn serve, GError **err)
{
    return channel_new(fd, false, serve, err);
}

void channel_allow_calls(channel *self, unsigned most)
{
    self->calls_max = most;
}

static bool is_drained(const channel *self)
{
    int unread = 0;

    return !self->writing && ioctl(io_fd(self->line), SIOCOUTQ, &unread) == 0 && !unread;
}

bool channel_hold(channel *self, int64_t ms)
{
    g_auto(fiber_scope) limit = fiber_shield(ms);

    self->writes_held = true;
    while (!self->lost && !is_drained(self) && fiber_sleep(1, NULL))
        continue;
    self->reads_held = true;
    if (self->reader)
        fiber_cancel(self->reader);
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);
    while (self->reader)
        waitq_wait(&self->changed, NULL);
    return is_drained(self);
}

void channel_go_on(channel *self)
{
    self->writes_held = self->reads_held = false;
    if (!self->lost)
        self->reader = fiber_go(read_line, g_rc_box_acquire(self));
    waitq_wake(&self->changed);
}

bool channel_is_lost(const channel *self)
{
    return self->lost != NULL;
}

void channel_wait_lost(channel *self)
{
    g_rc_box_acquire(self);
    while (!self->lost && waitq_wait(&self->changed, NULL))
        continue;
    channel_unref(self);
}

void channel_free(channel *self)
{
    if (!self)
        return;
    lose(self, "the guest stopped");
    channel_unref(self);
}
