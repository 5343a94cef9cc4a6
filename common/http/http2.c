#include "common/http/http2.h"

#include "common/http/http2_session.h"
#include "common/http/pressure.h"

/* A client pings after one silent tick, and gives up after two more. */
#define TICK_MS 5000
#define SILENT_TICKS_MAX 3
#define WRITE_BATCH (4 * SOCK_BATCH)
/* Far more than its open streams can have waiting; but a client can earn refusals without end. */
#define UNSENT_FRAMES_MAX 4096
/* Just after a rest, a client is read a few requests at a time, so that it cannot fill a turn. */
#define WARY_MS 1000
#define WARY_BATCH 1024
#define WAVE_REQUESTS 256

struct http2 {
    struct http2_session session;
    sock *socket;
    bool writing;
    bool ending;
    unsigned silent_ticks;
};

struct http2 *http2_new(sock *socket, http_dispatch_fn dispatch, void *arg)
{
    struct http2 *self = g_new0(struct http2, 1);

    self->socket = socket;
    http2_session_init(&self->session, dispatch, arg);
    return self;
}

static bool gather(nghttp2_session *nghttp2, GByteArray *batch)
{
    g_byte_array_set_size(batch, 0);
    while (batch->len < WRITE_BATCH) {
        const uint8_t *frame;
        ssize_t size = nghttp2_session_mem_send(nghttp2, &frame);

        if (size <= 0)
            return size == 0;
        g_byte_array_append(batch, frame, size);
    }
    return true;
}

/* Woken through the loop's deferred queue, so all that one turn produces goes in one write. */
static void write_frames(void *arg)
{
    struct http2 *self = arg;
    nghttp2_session *nghttp2 = self->session.nghttp2;
    g_autoptr(GByteArray) batch = g_byte_array_new();
    bool ok = true;

    while (ok && gather(nghttp2, batch)) {
        self->writing = batch->len > 0;
        if (self->writing)
            ok = sock_write(self->socket, batch->data, batch->len, NULL);
        else
            ok = (nghttp2_session_want_read(nghttp2) || nghttp2_session_want_write(nghttp2)) &&
                 waitq_wait(&self->session.to_send, NULL);
    }
    /* The reader takes what has already come, and then finds the end. */
    sock_shutdown(self->socket, SHUT_RDWR);
}

static bool feed(struct http2 *self, const void *data, size_t size, GError **err)
{
    ssize_t status = nghttp2_session_mem_recv(self->session.nghttp2, data, size);

    waitq_wake(&self->session.to_send);
    if (nghttp2_session_get_outbound_queue_size(self->session.nghttp2) > UNSENT_FRAMES_MAX)
        return fail(err, CODE_UNAVAILABLE, "the other end sends, and does not read");
    return status >= 0 ||
           fail(err, CODE_UNAVAILABLE, "bad HTTP/2: %s", nghttp2_strerror((int)status));
}

/* A server does not ping: its client may be suspended, or blocked on its own output. */
static bool bear_silence(struct http2 *self, GError **err)
{
    if (self->session.dispatch || sock_has_input(self->socket))
        return true;
    if (++self->silent_ticks == SILENT_TICKS_MAX)
        return fail(err, CODE_UNAVAILABLE, "no answer for %d s", SILENT_TICKS_MAX * TICK_MS / 1000);
    nghttp2_submit_ping(self->session.nghttp2, NGHTTP2_FLAG_NONE, NULL);
    waitq_wake(&self->session.to_send);
    return true;
}

static void end_wave(void *unused);

/*
 * Many connections' requests can come in one turn, before any handler has run to refuse one, and
 * would take every place on the server. So they are let in a wave at a time.
 */
static struct {
    unsigned requests;
    struct deferred end;
    struct waitq ended;
} wave = { .end.fn = end_wave };

static void end_wave(void *unused)
{
    wave.requests = 0;
    waitq_wake(&wave.ended);
}

static bool feed_in_wave(struct http2 *self, const void *data, size_t size, GError **err)
{
    while (wave.requests >= WAVE_REQUESTS)
        if (!waitq_wait(&wave.ended, err))
            return false;
    unsigned before = self->session.begun;
    bool ok = feed(self, data, size, err);

    wave.requests += self->session.begun - MIN(before, self->session.begun);
    /* Behind the handlers that have just been started. */
    if (wave.requests >= WAVE_REQUESTS)
        loop_defer(&wave.end);
    return ok;
}

static bool read_within_tick(struct http2 *self, void *data, size_t *size, GError **err)
{
    g_auto(fiber_scope) tick = fiber_limit(TICK_MS);

    return sock_read(self->socket, data, size, err);
}

static bool read_frames(struct http2 *self, GError **err)
{
    const int64_t *rest_until = &self->session.rest_until;
    g_autoptr(GError) error = NULL;
    uint8_t data[SOCK_BATCH];
    size_t size = *rest_until && now_ms() < *rest_until + WARY_MS ? WARY_BATCH : sizeof data;

    if (!read_within_tick(self, data, &size, &error))
        return error->code == CODE_DEADLINE_EXCEEDED ? bear_silence(self, err)
                                                     : fail_with(err, error);
    self->silent_ticks = 0;
    if (*rest_until && !fiber_sleep(*rest_until - now_ms(), err))
        return false;
    if (self->session.dispatch)
        pressure_wait_for_backlog();
    pressure_wait();
    return feed_in_wave(self, data, size, err);
}

static bool is_idle(const struct http2 *self)
{
    /* The client goes first, so that no request meets a server that is closing. */
    int64_t limit = self->session.dispatch ? HTTP_IDLE_MS : HTTP_IDLE_MS / 2;

    return self->session.begun == 0 && !self->writing && now_ms() - self->session.last_used > limit;
}

void http2_run(struct http2 *self, const void *early, size_t early_size)
{
    fiber *writer = fiber_spawn(write_frames, self);
    g_autoptr(GError) cause = NULL;
    bool ok = feed_in_wave(self, early, early_size, &cause);

    while (ok && !is_idle(self))
        ok = read_frames(self, &cause);
    if (ok)
        nghttp2_session_terminate_session(self->session.nghttp2, NGHTTP2_NO_ERROR);
    self->ending = true;
    /* It sends what it can without waiting. */
    waitq_wake(&self->session.to_send);
    fiber_stop(writer);
    if (error_code(cause) != CODE_UNAVAILABLE) {
        g_clear_error(&cause);
        fail(&cause, CODE_UNAVAILABLE, "this end closed the connection");
    }
    http2_session_clear(&self->session, cause);
    g_free(self);
}

bool http2_has_room(const struct http2 *self)
{
    /* An unanswered ping is no sign of death, but a fresh connection is the better bet. */
    return !self->ending && self->silent_ticks < SILENT_TICKS_MAX - 1 &&
           http2_session_has_room(&self->session) && !sock_is_hung_up(self->socket);
}

http_exchange *http2_request(struct http2 *self, const char *const *headers)
{
    return http2_session_request(&self->session, headers);
}
