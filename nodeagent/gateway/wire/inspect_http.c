/* Every request of a connection names its host, so each is followed to its end. */
#include <string.h>

#include "nodeagent/gateway/wire/inspection.h"
#include "nodeagent/gateway/wire/reply.h"

#define UPGRADE "\nupgrade:"
/* Of the same length. */
#define NO_UPGRADE "\nDropped:"

static struct request *request_of(llhttp_t *llhttp)
{
    return llhttp->data;
}

/* Trailers are not kept: nothing acts on them, and no limit bounds them. */
static int add_text(llhttp_t *llhttp, GString *text, const char *at, size_t size)
{
    if (request_of(llhttp)->place == BEFORE_BODY)
        g_string_append_len(text, at, (gssize)size);
    return HPE_OK;
}

static int on_target(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, request_of(llhttp)->target, at, size);
}

static int on_field(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, request_of(llhttp)->field, at, size);
}

static int on_value(llhttp_t *llhttp, const char *at, size_t size)
{
    return add_text(llhttp, request_of(llhttp)->value, at, size);
}

static int on_header(llhttp_t *llhttp)
{
    struct request *self = request_of(llhttp);
    const char *value = g_strstrip(self->value->str);

    if (g_ascii_strcasecmp(self->field->str, "host") == 0) {
        self->hosts++;
        self->bad_host |= !name_read_authority(value, self->name);
    } else if (g_ascii_strcasecmp(self->field->str, "upgrade") == 0) {
        self->upgrades = true;
        /* Docker attaches to a container with "tcp". */
        self->odd_upgrade |=
            g_ascii_strcasecmp(value, "websocket") != 0 && strcmp(value, "tcp") != 0;
    }
    g_string_truncate(self->field, 0);
    g_string_truncate(self->value, 0);
    return HPE_OK;
}

static int on_head(llhttp_t *llhttp)
{
    /* Only the server's answer ends HTTP. */
    llhttp->upgrade = 0;
    request_of(llhttp)->place = AT_BODY;
    return HPE_PAUSED;
}

static int on_end(llhttp_t *llhttp)
{
    request_of(llhttp)->place = AT_END;
    return HPE_PAUSED;
}

void http_begin(inspector *self)
{
    static const llhttp_settings_t settings = {
        .on_url = on_target,
        .on_header_field = on_field,
        .on_header_value = on_value,
        .on_header_value_complete = on_header,
        .on_headers_complete = on_head,
        .on_message_complete = on_end,
    };
    struct request *request = &self->http;

    llhttp_init(&request->llhttp, HTTP_REQUEST, &settings);
    request->llhttp.data = request;
    request->target = g_string_new(NULL);
    request->field = g_string_new(NULL);
    request->value = g_string_new(NULL);
}

void http_end(inspector *self)
{
    g_string_free(self->http.target, TRUE);
    g_string_free(self->http.field, TRUE);
    g_string_free(self->http.value, TRUE);
}

/* Servers disagree on a bare CR or LF and on a folded line, and so on where a request ends. */
static bool has_plain_lines(const char *head, size_t size)
{
    char before = '\0';

    for (const char *c = head; c < head + size; before = *c++)
        if ((*c == '\n') != (before == '\r') || (before == '\n' && (*c == ' ' || *c == '\t')))
            return false;
    return before == '\n';
}

/* A whole URL overrides Host, so the two must agree. */
static bool target_agrees(const struct request *request)
{
    const char *target = request->target->str;
    const char *scheme_end = strstr(target, "://");
    char name[NAME_SIZE];

    if (*target == '/' || g_str_equal(target, "*"))
        return true;
    if (scheme_end)
        target = scheme_end + strlen("://");
    g_autofree char *authority = g_strndup(target, strcspn(target, "/?"));
    return name_read_authority(authority, name) && g_str_equal(name, request->name);
}

static const char *oddity_of(const inspector *self, const char *head, size_t size)
{
    const struct request *request = &self->http;
    const llhttp_t *llhttp = &request->llhttp;

    if (llhttp->http_major != 1 || !has_plain_lines(head, size) ||
        (llhttp->http_minor == 0 && llhttp->flags & F_TRANSFER_ENCODING))
        return "a malformed HTTP request";
    if (request->hosts > 1 || request->bad_host || !target_agrees(request))
        return "an HTTP request whose host is unclear";
    if (self->rigor == RIGOR_WEB && !*request->name)
        return "an HTTP request that names no host";
    if (self->rigor == RIGOR_WEB && llhttp->method == HTTP_CONNECT)
        return "a tunnel by HTTP's CONNECT";
    return NULL;
}

/* A client that offers HTTP/2 in this way goes on in HTTP/1.1 if the server does not take it up. */
static void drop_upgrade(char *head, size_t size)
{
    for (size_t i = 0; i + strlen(UPGRADE) <= size; i++)
        if (head[i] == '\n' && g_ascii_strncasecmp(head + i, UPGRADE, strlen(UPGRADE)) == 0)
            memcpy(head + i, NO_UPGRADE, sizeof NO_UPGRADE - 1);
}

static struct finding take_head(inspector *self)
{
    struct request *request = &self->http;
    char *head = (char *)self->held->data + request->start;
    size_t size = self->read - request->start;
    const char *oddity = oddity_of(self, head, size);
    bool has_body = request->llhttp.flags & F_TRANSFER_ENCODING || request->llhttp.content_length;
    bool leaves = request->upgrades || request->llhttp.method == HTTP_CONNECT;

    if (oddity)
        return inspection_oddity(self, oddity);
    if (self->rigor != RIGOR_LOOSE &&
        (request->odd_upgrade || (has_body && self->rigor == RIGOR_WEB))) {
        drop_upgrade(head, size);
        leaves = false;
    }
    request->place = IN_BODY;

    struct finding found = inspection_pass(self, FOUND_HEAD);
    found.name = *request->name ? request->name : NULL;
    found.asks = leaves && self->rigor != RIGOR_LOOSE && !has_body;
    self->finished = leaves && !found.asks;
    return found;
}

static void await_next(inspector *self)
{
    struct request *request = &self->http;

    request->place = BEFORE_BODY;
    request->start = self->read;
    request->hosts = 0;
    request->bad_host = request->upgrades = request->odd_upgrade = false;
    *request->name = '\0';
    g_string_truncate(request->target, 0);
}

struct finding http_next(inspector *self)
{
    struct request *request = &self->http;
    const char *data = (const char *)self->held->data;

    for (;;) {
        enum llhttp_errno status =
            llhttp_execute(&request->llhttp, data + self->read, self->held->len - self->read);

        if (status != HPE_OK && status != HPE_PAUSED)
            return inspection_oddity(self, "neither TLS nor well-formed HTTP/1");
        self->read = status == HPE_OK ? self->held->len
                                      : (size_t)(llhttp_get_error_pos(&request->llhttp) - data);
        llhttp_resume(&request->llhttp);
        if (request->place <= AT_BODY && self->read - request->start > HEAD_MAX)
            return inspection_oddity(self, "an HTTP request with a head of over 64 KiB");
        if (request->place == BEFORE_BODY)
            return (struct finding){ FOUND_NOTHING, .protocol = "http" };
        if (request->place == AT_BODY)
            return take_head(self);
        if (request->place == AT_END)
            await_next(self);
        if (status == HPE_OK || self->read > self->passed)
            return inspection_pass(self, FOUND_BYTES);
    }
}

bool http_hear(inspector *self)
{
    int status = reply_status(self->answer->data, self->answer->len, NULL);

    self->finished = self->http.llhttp.method == HTTP_CONNECT ? status / 100 == 2
                                                              : status == SWITCHING_PROTOCOLS;
    return status != REPLY_INCOMPLETE;
}
