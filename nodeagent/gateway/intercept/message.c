#include "nodeagent/gateway/intercept/message.h"

#include "common/grant/header.h"

#define FIELD_BYTES_MAX ((size_t)64 << 10)
#define FIELDS_MAX 512
#define NO_BODY 1

static message *self_of(llhttp_t *llhttp)
{
    return llhttp->data;
}

static int refuse(llhttp_t *llhttp, const char *reason)
{
    self_of(llhttp)->fault = reason;
    return HPE_USER;
}

static int add_text(llhttp_t *llhttp, GString *text, const char *at, size_t size)
{
    if ((self_of(llhttp)->field_bytes += size) > FIELD_BYTES_MAX)
        return refuse(llhttp, "its headers are over 64 KiB");
    if (!header_value_is_valid(at, size))
        return refuse(llhttp, "a header holds a control character");
    g_string_append_len(text, at, (gssize)size);
    return HPE_OK;
}

static int on_line(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, self_of(llhttp)->line, at, size);
}

static int on_name(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, self_of(llhttp)->name, at, size);
}

static int on_value(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, self_of(llhttp)->value, at, size);
}

static int on_field(llhttp_t *llhttp)
{
    message *self = self_of(llhttp);

    if (self->headers->len + self->trailers->len >= FIELDS_MAX)
        return refuse(llhttp, "it has over 512 headers");
    if (!header_name_is_valid(self->name->str))
        return refuse(llhttp, "a header's name is not a token");
    struct field field = { g_strdup(self->name->str), g_strstrip(g_strdup(self->value->str)) };

    g_array_append_val(self->has_head ? self->trailers : self->headers, field);
    g_string_truncate(self->name, 0);
    g_string_truncate(self->value, 0);
    return HPE_OK;
}

static int on_head(llhttp_t *llhttp)
{
    message *self = self_of(llhttp);
    int status = llhttp->status_code;
    bool bodiless = llhttp->type == HTTP_RESPONSE &&
                    (self->answers_head || status < HTTP_STATUS_OK ||
                     status == HTTP_STATUS_NO_CONTENT || status == HTTP_STATUS_NOT_MODIFIED);

    self->has_head = true;
    self->chunked = !bodiless && llhttp->flags & F_CHUNKED;
    self->sized = !bodiless && llhttp->flags & F_CONTENT_LENGTH;
    self->size = llhttp->content_length;
    self->ends_at_close = !bodiless && llhttp_message_needs_eof(llhttp);
    self->keep_alive =
        llhttp->http_minor == 1 && !(llhttp->flags & F_CONNECTION_CLOSE) && !self->ends_at_close;
    self->upgrades = llhttp->upgrade;
    return bodiless ? NO_BODY : HPE_OK;
}

static int on_body(llhttp_t *llhttp, const char *at, size_t size)
{
    g_string_append_len(self_of(llhttp)->body, at, (gssize)size);
    return HPE_OK;
}

static int on_end(llhttp_t *llhttp)
{
    self_of(llhttp)->ended = true;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_line,
    .on_status = on_line,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_header_value_complete = on_field,
    .on_headers_complete = on_head,
    .on_body = on_body,
    .on_message_complete = on_end,
};

static void clear_field(void *arg)
{
    struct field *field = arg;

    g_free(field->name);
    g_free(field->value);
}

static GArray *fields_new(void)
{
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct field));

    g_array_set_clear_func(fields, clear_field);
    return fields;
}

message *message_new(llhttp_type_t type)
{
    message *self = g_new(message, 1);

    *self = (message){
        .line = g_string_new(NULL),
        .headers = fields_new(),
        .trailers = fields_new(),
        .body = g_string_new(NULL),
        .name = g_string_new(NULL),
        .value = g_string_new(NULL),
    };
    llhttp_init(&self->llhttp, type, &callbacks);
    self->llhttp.data = self;
    return self;
}

void message_free(message *self)
{
    g_string_free(self->line, TRUE);
    g_array_unref(self->headers);
    g_array_unref(self->trailers);
    g_string_free(self->body, TRUE);
    g_string_free(self->name, TRUE);
    g_string_free(self->value, TRUE);
    g_free(self);
}

bool message_parse(message *self, struct buffer *input, GError **err)
{
    const char *text = (const char *)input->data;

    if (input->size == 0 || self->ended)
        return true;
    llhttp_errno_t status = llhttp_execute(&self->llhttp, text, input->size);
    if (status != HPE_OK && !self->ended)
        return fail(err, CODE_INVALID_ARGUMENT, "not valid HTTP/1.1: %s",
                    self->fault ?: llhttp_get_error_reason(&self->llhttp));
    buffer_drop(input,
                self->ended ? (size_t)(llhttp_get_error_pos(&self->llhttp) - text) : input->size);
    return true;
}

bool message_has_body(const message *self)
{
    return self->chunked || self->size > 0;
}

const char *message_method(const message *self)
{
    return llhttp_method_name(self->llhttp.method);
}

const char *message_header(const message *self, const char *name, unsigned *count)
{
    const char *last = NULL;
    unsigned found = 0;

    for (unsigned i = 0; i < self->headers->len; i++) {
        if (header_name_is(FIELD_AT(self->headers, i)->name, name)) {
            last = FIELD_AT(self->headers, i)->value;
            found++;
        }
    }
    if (count)
        *count = found;
    return last;
}

void write_field(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, "%s: %s\r\n", name, value);
}

void write_body(GString *out, message *self, const char *trailers)
{
    bool framed = self->chunked && self->body->len;

    if (framed)
        g_string_append_printf(out, "%zx\r\n", self->body->len);
    g_string_append_len(out, self->body->str, (gssize)self->body->len);
    g_string_append(out, framed ? "\r\n" : "");
    g_string_truncate(self->body, 0);
    if (self->chunked && self->ended)
        g_string_append_printf(out, "0\r\n%s\r\n", trailers);
}
