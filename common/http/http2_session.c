#include "common/http/http2_session.h"

#include <string.h>

/* Also what a client assumes until the server's settings come. */
#define STREAMS_MAX 100

typedef struct {
    nghttp2_nv *items;
    size_t count;
} header_list;

static void header_list_clear(header_list *list)
{
    g_free(list->items);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(header_list, header_list_clear)

/* They may be hundreds, if they are those of a server in a sandbox. */
static void add_headers(header_list *list, const char *const *headers)
{
    if (!headers)
        return;
    list->items =
        g_renew(nghttp2_nv, list->items, list->count + g_strv_length((char **)headers) / 2);
    for (; *headers; headers += 2)
        list->items[list->count++] = (nghttp2_nv){ (uint8_t *)headers[0], (uint8_t *)headers[1],
                                                   strlen(headers[0]), strlen(headers[1]) };
}

static ssize_t read_body(nghttp2_session *nghttp2, int32_t id, uint8_t *to, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *arg)
{
    http_exchange *exchange = source->ptr;
    size_t size = MIN(room, exchange->out.size);
    g_auto(header_list) trailers = { 0 };

    if (size > 0) {
        memcpy(to, exchange->out.data, size);
        buffer_drop(&exchange->out, size);
        exchange_notify(exchange);
    }
    if (exchange->out.size > 0 || !exchange->out_ended)
        return size > 0 ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (exchange->trailers) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        add_headers(&trailers, (const char *const *)exchange->trailers);
        nghttp2_submit_trailer(nghttp2, id, trailers.items, trailers.count);
    }
    return (ssize_t)size;
}

/* For a call that may queue a frame. The writer runs later in this turn. */
static nghttp2_session *sending_on(const http_exchange *exchange)
{
    struct http2_session *self = exchange->connection;

    waitq_wake(&self->to_send);
    return self->nghttp2;
}

static void respond(http_exchange *exchange, int status, const char *const *headers)
{
    g_autofree char *digits = g_strdup_printf("%d", status);
    const nghttp2_data_provider body = { { .ptr = exchange }, read_body };
    g_auto(header_list) list = { 0 };

    add_headers(&list, (const char *[]){ ":status", digits, NULL });
    add_headers(&list, headers);
    if (status == HTTP_CONTINUE)
        nghttp2_submit_headers(sending_on(exchange), NGHTTP2_FLAG_NONE, exchange->id, NULL,
                               list.items, list.count, NULL);
    else
        nghttp2_submit_response(sending_on(exchange), exchange->id, list.items, list.count,
                                exchange->out_ended ? NULL : &body);
}

static void flush(http_exchange *exchange)
{
    nghttp2_session_resume_data(sending_on(exchange), exchange->id);
}

static void consumed(http_exchange *exchange, size_t size)
{
    nghttp2_session_consume_stream(sending_on(exchange), exchange->id, size);
}

static void abandon(http_exchange *exchange)
{
    const struct http2_session *self = exchange->connection;

    /* Servers ration resets, so a call that has its whole answer just ends. */
    if (!self->dispatch && exchange->in_ended && exchange->out.size == 0) {
        http_end(exchange, NULL);
        return;
    }
    /* The reset waits for a peer that does not read. What was cut must not pass for whole. */
    exchange->out_ended &= exchange->out.size == 0;
    buffer_clear(&exchange->out);
    nghttp2_submit_rst_stream(sending_on(exchange), NGHTTP2_FLAG_NONE, exchange->id,
                              self->dispatch && exchange->sent ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
}

static const struct http_ops ops = { respond, flush, consumed, abandon };

static http_exchange *add_exchange(struct http2_session *self)
{
    http_exchange *exchange = exchange_new(&ops, self);

    exchange->has_trailers = true;
    g_hash_table_add(self->exchanges, exchange);
    return exchange;
}

static int on_begin_headers(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *arg)
{
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
        http_exchange *exchange = add_exchange(arg);

        exchange->id = frame->hd.stream_id;
        nghttp2_session_set_stream_user_data(nghttp2, exchange->id, exchange);
    }
    return 0;
}

static int on_header(nghttp2_session *nghttp2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *arg)
{
    const struct http2_session *self = arg;
    http_exchange *exchange = nghttp2_session_get_stream_user_data(nghttp2, frame->hd.stream_id);

    /* A request's trailers must not change headers that have been acted on. */
    if (!exchange || (self->dispatch && exchange->begun))
        return 0;
    return exchange_add_header(exchange, (const char *)name, (const char *)value)
               ? 0
               : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static int on_data(nghttp2_session *nghttp2, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *arg)
{
    http_exchange *exchange = nghttp2_session_get_stream_user_data(nghttp2, id);

    /* Only a stream's own window waits for its reader, so one cannot stall its neighbours. */
    nghttp2_session_consume_connection(nghttp2, size);
    if (exchange)
        exchange_receive(exchange, data, size);
    return 0;
}

/* The exchange whose headers or body the frame carries, or NULL. */
static http_exchange *carried_by(nghttp2_session *nghttp2, const nghttp2_frame *frame)
{
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)
        return NULL;
    return nghttp2_session_get_stream_user_data(nghttp2, frame->hd.stream_id);
}

static int on_frame_received(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *arg)
{
    struct http2_session *self = arg;
    http_exchange *exchange = carried_by(nghttp2, frame);

    if (!exchange)
        return 0;
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        exchange->in_ended = true;
    /* Answered before its upload ends, curl 7.88 hangs until some further frame wakes it. */
    if (self->dispatch && exchange->in_ended && exchange->sent && !exchange->trailers)
        nghttp2_submit_ping(nghttp2, NGHTTP2_FLAG_NONE, NULL);
    if (self->dispatch && !exchange->begun) {
        self->begun++;
        self->dispatch(exchange_begin(exchange), self->arg);
    }
    exchange_notify(exchange);
    return 0;
}

static int on_frame_sent(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *arg)
{
    struct http2_session *self = arg;
    http_exchange *exchange = carried_by(nghttp2, frame);

    if (exchange)
        self->rest_until = MAX(self->rest_until, exchange->rest_until);
    if (exchange && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)) {
        exchange->sent = true;
        exchange_notify(exchange);
    }
    return 0;
}

/* Once the response is complete, how the stream ends no longer matters. */
static bool is_answered(const struct http2_session *self, const http_exchange *exchange)
{
    return self->dispatch ? exchange->sent : exchange->in_ended;
}

static int on_stream_closed(nghttp2_session *nghttp2, int32_t id, uint32_t code, void *arg)
{
    struct http2_session *self = arg;
    http_exchange *exchange = nghttp2_session_get_stream_user_data(nghttp2, id);

    if (!exchange)
        return 0;
    if (!is_answered(self, exchange)) {
        g_autoptr(GError) cause = NULL;

        fail(&cause, self->dispatch ? CODE_CANCELED : CODE_UNAVAILABLE, "the call was reset (%s)",
             nghttp2_http2_strerror(code));
        exchange_fail(exchange, cause);
    }
    if (exchange->begun) {
        self->begun--;
        self->last_used = now_ms();
    }
    g_hash_table_remove(self->exchanges, exchange);
    exchange_detach(exchange);
    return 0;
}

static void start_nghttp2(struct http2_session *self)
{
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;

    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
        g_error("out of memory for a connection");
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    if ((self->dispatch ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
            &self->nghttp2, callbacks, self, options) != 0)
        g_error("out of memory for a connection");
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
}

void http2_session_init(struct http2_session *self, http_dispatch_fn dispatch, void *arg)
{
    const nghttp2_settings_entry settings[] = {
        { NGHTTP2_SETTINGS_ENABLE_PUSH, 0 },
        { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAMS_MAX },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, HTTP_WINDOW },
        { NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_MAX },
    };

    *self = (struct http2_session){ .dispatch = dispatch, .arg = arg, .last_used = now_ms() };
    self->exchanges = g_hash_table_new(NULL, NULL);
    start_nghttp2(self);
    nghttp2_submit_settings(self->nghttp2, NGHTTP2_FLAG_NONE, settings, G_N_ELEMENTS(settings));
    nghttp2_session_set_local_window_size(self->nghttp2, NGHTTP2_FLAG_NONE, 0,
                                          STREAMS_MAX * HTTP_WINDOW);
}

void http2_session_clear(struct http2_session *self, const GError *cause)
{
    GHashTableIter all;

    g_hash_table_iter_init(&all, self->exchanges);
    for (void *exchange; g_hash_table_iter_next(&all, &exchange, NULL);) {
        if (!is_answered(self, exchange))
            exchange_fail(exchange, cause);
        exchange_detach(exchange);
    }
    g_hash_table_unref(self->exchanges);
    nghttp2_session_del(self->nghttp2);
}

bool http2_session_has_room(const struct http2_session *self)
{
    uint32_t allowed =
        nghttp2_session_get_remote_settings(self->nghttp2, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);

    return nghttp2_session_check_request_allowed(self->nghttp2) &&
           self->begun < MIN(allowed, STREAMS_MAX);
}

http_exchange *http2_session_request(struct http2_session *self, const char *const *headers)
{
    http_exchange *exchange = add_exchange(self);
    const nghttp2_data_provider body = { { .ptr = exchange }, read_body };
    g_auto(header_list) list = { 0 };

    add_headers(&list, headers);
    exchange->id =
        nghttp2_submit_request(sending_on(exchange), NULL, list.items, list.count, &body, exchange);
    g_assert(exchange->id > 0);
    self->begun++;
    return exchange_begin(exchange);
}
