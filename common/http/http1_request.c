#include "common/http/http1_request.h"

static int refuse_head(llhttp_t *llhttp)
{
    struct http1_request *self = llhttp->data;

    self->refusal = 431;
    return HPE_USER;
}

static int add_text(llhttp_t *llhttp, GString *text, const char *at, size_t size)
{
    g_string_append_len(text, at, (gssize)size);
    return text->len > HTTP_HEAD_MAX ? refuse_head(llhttp) : HPE_OK;
}

static int on_name(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, ((struct http1_request *)llhttp->data)->name, at, size);
}

static int on_value(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, ((struct http1_request *)llhttp->data)->value, at, size);
}

static int on_header(llhttp_t *llhttp)
{
    struct http1_request *self = llhttp->data;
    /* Trailers must not change headers that have been acted on. */
    bool fits =
        self->has_head || exchange_add_header(self->exchange, g_string_ascii_down(self->name)->str,
                                              g_strchomp(self->value->str));

    g_string_truncate(self->name, 0);
    g_string_truncate(self->value, 0);
    return fits ? HPE_OK : refuse_head(llhttp);
}

static int on_url(llhttp_t *llhttp)
{
    struct http1_request *self = llhttp->data;

    exchange_add_header(self->exchange, ":method", llhttp_method_name(llhttp->method));
    g_string_assign(self->name, ":path");
    return on_header(llhttp);
}

static int on_head(llhttp_t *llhttp)
{
    struct http1_request *self = llhttp->data;

    self->has_head = true;
    self->is_http_1_0 = llhttp->http_major != 1 || llhttp->http_minor == 0;
    self->keep_alive = !self->is_http_1_0 && llhttp_should_keep_alive(llhttp);
    return HPE_OK;
}

static int on_body(llhttp_t *llhttp, const char *at, size_t size)
{
    exchange_receive(((struct http1_request *)llhttp->data)->exchange, at, size);
    return HPE_OK;
}

static int on_end(llhttp_t *llhttp)
{
    http_exchange *exchange = ((struct http1_request *)llhttp->data)->exchange;

    exchange->in_ended = true;
    exchange_notify(exchange);
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_value,
    .on_url_complete = on_url,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_header_value_complete = on_header,
    .on_headers_complete = on_head,
    .on_body = on_body,
    .on_message_complete = on_end,
};

void http1_request_init(struct http1_request *self, http_exchange *exchange)
{
    *self = (struct http1_request){
        .exchange = exchange,
        .name = g_string_new(NULL),
        .value = g_string_new(NULL),
    };
    llhttp_init(&self->llhttp, HTTP_REQUEST, &callbacks);
    self->llhttp.data = self;
}

void http1_request_clear(struct http1_request *self)
{
    g_string_free(self->name, TRUE);
    g_string_free(self->value, TRUE);
}

bool http1_request_parse(struct http1_request *self, struct buffer *input, GError **err)
{
    const char *text = (const char *)input->data;

    if (input->size == 0 || self->exchange->in_ended)
        return true;
    llhttp_errno_t status = llhttp_execute(&self->llhttp, text, input->size);
    if (status == HPE_OK || status == HPE_PAUSED) {
        buffer_drop(input, status == HPE_OK ? input->size
                                            : (size_t)(llhttp_get_error_pos(&self->llhttp) - text));
        return true;
    }
    if (self->refusal)
        return fail(err, CODE_RESOURCE_EXHAUSTED, "the headers are over %zu KiB",
                    HTTP_HEAD_MAX >> 10);
    self->refusal = 400;
    return fail(err, CODE_INVALID_ARGUMENT, "not valid HTTP: %s",
                llhttp_get_error_reason(&self->llhttp));
}
