#include <string.h>

#include "nodeagent/gateway/wire/inspection.h"

/* What has no line's end within this is not HTTP. */
#define FIRST_LINE_MAX ((size_t)16 << 10)

static const char *const protocols[] = {
    [SPEAKS_UNKNOWN] = "tcp",
    [SPEAKS_TLS] = "tls",
    [SPEAKS_HTTP] = "http",
};

inspector *inspector_new(enum rigor rigor)
{
    inspector *self = g_new0(inspector, 1);

    self->rigor = rigor;
    self->held = g_byte_array_sized_new(1);
    self->answer = g_byte_array_new();
    self->tls.message = g_byte_array_new();
    return self;
}

void inspector_free(inspector *self)
{
    if (!self)
        return;
    if (self->speaks == SPEAKS_HTTP)
        http_end(self);
    g_byte_array_unref(self->tls.message);
    g_byte_array_unref(self->answer);
    g_byte_array_unref(self->held);
    g_free(self);
}

void inspector_feed(inspector *self, const void *data, size_t size)
{
    bool in_head = self->speaks == SPEAKS_HTTP && self->http.place == BEFORE_BODY;
    size_t done = in_head ? self->http.start : MIN(self->passed, self->read);

    g_byte_array_remove_range(self->held, 0, done);
    self->passed -= done;
    self->read -= done;
    self->http.start = 0;
    g_byte_array_append(self->held, data, size);
}

const GByteArray *inspector_seen(const inspector *self)
{
    return self->held;
}

static struct finding pass_until(inspector *self, int kind, size_t end)
{
    struct finding found = {
        .kind = kind == FOUND_BYTES && end == self->passed ? FOUND_NOTHING : kind,
        .data = self->held->data + self->passed,
        .size = end - self->passed,
        .protocol = protocols[self->speaks],
    };

    self->passed = end;
    return found;
}

struct finding inspection_pass(inspector *self, int kind)
{
    return pass_until(self, kind, MAX(self->read, self->passed));
}

struct finding inspection_oddity(inspector *self, const char *oddity)
{
    if (self->rigor == RIGOR_LOOSE)
        return pass_until(self, FOUND_END, self->held->len);
    return (struct finding){ FOUND_ODDITY, .protocol = protocols[self->speaks], .oddity = oddity };
}

/* As far as there are bytes: a handshake record of SSL 3 or later, that starts a ClientHello. */
static bool may_be_hello(const uint8_t *data, size_t size)
{
    return data[0] == TLS_HANDSHAKE && (size < 2 || data[1] == 3) &&
           (size <= TLS_RECORD_HEADER || data[TLS_RECORD_HEADER] == TLS_CLIENT_HELLO);
}

static bool is_request_line(const char *line, const char *end)
{
    static const char version[] = "HTTP/1.";
    size_t size = sizeof version - 1;

    while (end > line && g_ascii_isspace(end[-1]))
        end--;
    return (size_t)(end - line) > size + 1 &&
           g_ascii_strncasecmp(end - size - 1, version, size) == 0;
}

/* Until the first line has ended, nothing is held back: the guest may be waiting for an answer. */
static void guess_protocol(inspector *self)
{
    const char *line = (const char *)self->held->data;
    const char *end = line + MIN(self->held->len, FIRST_LINE_MAX);

    while (line < end && (*line == '\r' || *line == '\n'))
        line++;
    const char *line_end = memchr(line, '\n', end - line);
    if (self->rigor == RIGOR_WEB || (line_end && is_request_line(line, line_end))) {
        self->speaks = SPEAKS_HTTP;
        http_begin(self);
    } else {
        self->finished = line_end || self->held->len >= FIRST_LINE_MAX;
    }
}

struct finding inspector_next(inspector *self)
{
    size_t size = self->held->len;

    if (self->speaks == SPEAKS_UNKNOWN && size) {
        if (!may_be_hello(self->held->data, size))
            guess_protocol(self);
        else if (size > TLS_RECORD_HEADER)
            self->speaks = SPEAKS_TLS;
        else
            return inspection_pass(self, FOUND_NOTHING);
    }
    if (self->finished || self->speaks == SPEAKS_UNKNOWN)
        return pass_until(self, self->finished ? FOUND_END : FOUND_BYTES, size);
    return self->speaks == SPEAKS_TLS ? tls_next(self) : http_next(self);
}

bool inspector_hear(inspector *self, const void *data, size_t size)
{
    g_byte_array_append(self->answer, data, size);
    if (!(self->speaks == SPEAKS_TLS ? tls_hear(self) : http_hear(self)))
        return false;
    g_byte_array_set_size(self->answer, 0);
    return true;
}
