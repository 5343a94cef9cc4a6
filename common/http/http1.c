#include "common/http/http1.h"

#include "common/http/http1_request.h"
#include "common/http/pressure.h"

#define HANG_UP_CHECK_MS 250
#define LINGER_MS 5000

struct http1 {
    sock *socket;
    struct buffer input; /* read and not yet parsed */

    /* Of the request in hand. */
    struct http1_request request;
    GString *output;
    GString *head; /* held until it is known whether the body's length is */
    bool chunked;
    bool delimited; /* the head gives the body's length, or its status has none */
    bool switched;  /* it is no longer HTTP */
};

static void wake(http_exchange *exchange)
{
    waitq_wake(&exchange->progress);
}

static bool take_input(struct http1 *self, GError **err)
{
    if (!self->switched)
        return http1_request_parse(&self->request, &self->input, err);
    if (self->input.size > 0)
        exchange_receive(self->request.exchange, self->input.data, self->input.size);
    buffer_drop(&self->input, self->input.size);
    return true;
}

static void respond(http_exchange *exchange, int status, const char *const *headers)
{
    struct http1 *self = exchange->connection;

    if (status != HTTP_CONTINUE)
        g_string_printf(self->head, "HTTP/1.1 %d \r\n", status);
    else if (!self->request.is_http_1_0)
        g_string_append(self->output, "HTTP/1.1 100 Continue\r\n\r\n");
    self->delimited = status == HTTP_SWITCHING || status == 204 || status == 304;
    for (; headers && *headers; headers += 2) {
        g_string_append_printf(self->head, "%s: %s\r\n", headers[0], headers[1]);
        self->delimited |= g_str_equal(headers[0], "content-length");
    }
    if (status == HTTP_SWITCHING) {
        self->switched = true;
        exchange->in_ended = false;
        take_input(self, NULL);
    }
    wake(exchange);
}

static void consumed(http_exchange *exchange, size_t size)
{
    wake(exchange);
}

static void abandon(http_exchange *exchange)
{
    g_autoptr(GError) cause = NULL;

    fail(&cause, CODE_CANCELED, "the response was abandoned");
    exchange_fail(exchange, cause);
    /* The writer may be waiting for a client that does not read. */
    sock_shutdown(((struct http1 *)exchange->connection)->socket, SHUT_RDWR);
}

static const struct http_ops ops = { respond, wake, consumed, abandon };

static bool read_more(struct http1 *self, GError **err)
{
    uint8_t data[SOCK_BATCH];
    size_t size = sizeof data;

    if (!sock_read(self->socket, data, &size, err))
        return false;
    pressure_wait();
    buffer_append(&self->input, data, size);
    return true;
}

static bool read_head(struct http1 *self, GError **err)
{
    g_auto(fiber_scope) idle = fiber_limit(HTTP_IDLE_MS);

    if (self->input.size == 0 && !read_more(self, err))
        return false;
    g_auto(fiber_scope) limit = fiber_limit(HTTP_HEAD_MS);
    while (http1_request_parse(&self->request, &self->input, err)) {
        if (self->request.has_head)
            return true;
        if (!read_more(self, err))
            break;
    }
    return false;
}

/* A socket that is not being read shows no end of input, so it has to be asked. */
static bool wait_for_room(struct http1 *self, GError **err)
{
    if (!fiber_check(err))
        return false;
    g_auto(fiber_scope) limit = fiber_limit(HANG_UP_CHECK_MS);
    return waitq_wait(&self->request.exchange->progress, NULL) || !sock_is_hung_up(self->socket) ||
           fail(err, CODE_CANCELED, "the client went away");
}

/* Goes on after the body's end, to notice a client that goes away. */
static void read_body(void *arg)
{
    struct http1 *self = arg;
    http_exchange *exchange = self->request.exchange;
    g_autoptr(GError) cause = NULL;

    while (exchange->in.size + self->input.size < HTTP_WINDOW
               ? read_more(self, &cause) && take_input(self, &cause)
               : wait_for_room(self, &cause))
        continue;
    if (!exchange->sent)
        exchange_fail(exchange, cause);
}

static void add_head(struct http1 *self, const http_exchange *exchange)
{
    g_string_append(self->output, self->head->str);
    g_string_truncate(self->head, 0);
    self->chunked = !exchange->out_ended && !self->request.is_http_1_0 && !self->delimited;
    /* The rest of an unread body may be endless, or held back for a 100 that never comes. */
    self->request.keep_alive &= exchange->in_ended;
    if (exchange->out_ended && !self->delimited)
        g_string_append_printf(self->output, "content-length: %zu\r\n", exchange->out.size);
    if (self->chunked)
        g_string_append(self->output, "transfer-encoding: chunked\r\n");
    g_string_append(self->output, self->request.keep_alive || self->switched
                                      ? "\r\n"
                                      : "connection: close\r\n\r\n");
}

static void add_body(struct http1 *self, http_exchange *exchange)
{
    if (self->chunked)
        g_string_append_printf(self->output, "%zx\r\n", exchange->out.size);
    g_string_append_len(self->output, (const char *)exchange->out.data, (gssize)exchange->out.size);
    if (self->chunked)
        g_string_append(self->output, "\r\n");
    buffer_drop(&exchange->out, exchange->out.size);
    exchange_notify(exchange);
}

static bool write_output(struct http1 *self, GError **err)
{
    g_autoptr(GString) batch = self->output;

    self->output = g_string_new(NULL);
    return sock_write(self->socket, batch->str, batch->len, err);
}

static void rest(http_exchange *exchange)
{
    g_auto(fiber_scope) limit = fiber_limit(exchange->rest_until - now_ms());

    while (!exchange->failure && waitq_wait(&exchange->progress, NULL))
        continue;
}

static bool write_response(struct http1 *self, http_exchange *exchange, GError **err)
{
    while (!exchange->failure) {
        if (exchange->rest_until)
            rest(exchange);
        if (self->head->len > 0)
            add_head(self, exchange);
        if (exchange->out.size > 0)
            add_body(self, exchange);
        if (exchange->out_ended) {
            g_string_append(self->output, self->chunked ? "0\r\n\r\n" : "");
            return write_output(self, err);
        }
        if (self->output->len > 0 ? !write_output(self, err)
                                  : !waitq_wait(&exchange->progress, err))
            return false;
    }
    return fail_with(err, exchange->failure);
}

static void refuse(struct http1 *self, const GError *cause)
{
    g_auto(fiber_scope) limit = fiber_limit(LINGER_MS);

    g_string_printf(self->output,
                    "HTTP/1.1 %d \r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n%s\n",
                    self->request.refusal, cause->message);
    write_output(self, NULL);
}

/* Gives whether the connection can carry another. */
static bool serve_request(struct http1 *self, http_dispatch_fn dispatch, void *arg)
{
    http_exchange *exchange = self->request.exchange;
    g_autoptr(GError) cause = NULL;

    if (!read_head(self, &cause)) {
        if (self->request.refusal)
            refuse(self, cause);
        return false;
    }
    dispatch(exchange_begin(exchange), arg);
    g_autoptr(fiber) reader = fiber_spawn(read_body, self);
    exchange->sent = write_response(self, exchange, &cause);
    if (!exchange->sent)
        exchange_fail(exchange, cause);
    return exchange->sent && self->request.keep_alive;
}

/* Closing with input unread would reset the connection, and the client could lose the response. */
static void linger(struct http1 *self)
{
    g_auto(fiber_scope) limit = fiber_limit(LINGER_MS);

    sock_shutdown(self->socket, SHUT_WR);
    do
        buffer_clear(&self->input);
    while (read_more(self, NULL));
}

void http1_run(sock *socket, const void *early, size_t early_size, http_dispatch_fn dispatch,
               void *arg)
{
    struct http1 self = { socket, .output = g_string_new(NULL), .head = g_string_new(NULL) };

    buffer_append(&self.input, early, early_size);
    for (bool more = true; more;) {
        http1_request_init(&self.request, exchange_new(&ops, &self));
        more = serve_request(&self, dispatch, arg);
        exchange_detach(self.request.exchange);
        http1_request_clear(&self.request);
    }
    linger(&self);
    g_string_free(self.output, TRUE);
    g_string_free(self.head, TRUE);
}
