#include <string.h>

#include "common/http/connection.h"

#define OUT_MAX ((size_t)128 << 10)
/* As HPACK counts a header. */
#define HEADER_OVERHEAD 32

http_exchange *exchange_new(const struct http_ops *ops, void *connection)
{
    http_exchange *self = g_rc_box_new0(http_exchange);

    self->ops = ops;
    self->connection = connection;
    self->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

http_exchange *exchange_begin(http_exchange *self)
{
    self->begun = true;
    return g_rc_box_acquire(self);
}

static void clear(void *arg)
{
    http_exchange *self = arg;

    buffer_clear(&self->in);
    buffer_clear(&self->out);
    g_clear_error(&self->failure);
    g_hash_table_unref(self->headers);
    g_strfreev(self->trailers);
    g_free(self->peer);
}

void exchange_unref(http_exchange *self)
{
    g_rc_box_release_full(self, clear);
}

bool exchange_add_header(http_exchange *self, const char *name, const char *value)
{
    const char *earlier = *name == ':' ? NULL : http_header(self, name);
    const char *joint = g_str_equal(name, "cookie") ? "; " : ", ";

    self->head_size += strlen(name) + strlen(value) + HEADER_OVERHEAD;
    if (self->head_size > HTTP_HEAD_MAX)
        return false;
    g_hash_table_insert(self->headers, g_ascii_strdown(name, -1),
                        earlier ? g_strconcat(earlier, joint, value, NULL) : g_strdup(value));
    return true;
}

void exchange_receive(http_exchange *self, const void *data, size_t size)
{
    if (self->discarding) {
        self->ops->consumed(self, size);
        return;
    }
    buffer_append(&self->in, data, size);
    exchange_notify(self);
}

void exchange_discard(http_exchange *self)
{
    self->changed = NULL;
    self->discarding = true;
    http_consume(self, self->in.size);
    self->taken = self->kept = 0;
    buffer_clear(&self->in);
}

void exchange_notify(http_exchange *self)
{
    waitq_wake(&self->progress);
    if (self->changed)
        self->changed(self->arg);
}

void exchange_fail(http_exchange *self, const GError *cause)
{
    if (!self->failure)
        self->failure = g_error_copy(cause);
    if (self->handler)
        fiber_cancel(self->handler);
    exchange_notify(self);
}

void exchange_evict(http_exchange *self)
{
    self->evicted = true;
    fiber_cancel(self->handler);
    waitq_wake(&self->progress);
}

const GError *http_cause(const http_exchange *self, const GError *error)
{
    static GError *eviction;

    if (!error || !self->evicted)
        return error;
    if (!eviction)
        fail(&eviction, CODE_UNAVAILABLE,
             "the server is out of room, and ended this call as one of those that held the most; "
             "make fewer large calls at once, and read their replies");
    return eviction;
}

void exchange_forget_headers(http_exchange *self)
{
    g_hash_table_remove_all(self->headers);
}

void exchange_detach(http_exchange *self)
{
    self->connection = NULL;
    exchange_notify(self);
    exchange_unref(self);
}

const char *http_header(const http_exchange *self, const char *name)
{
    return g_hash_table_lookup(self->headers, name);
}

const char **http_header_names(const http_exchange *self)
{
    return (const char **)g_hash_table_get_keys_as_array(self->headers, NULL);
}

void http_want_body(http_exchange *self)
{
    if (self->wanted)
        return;
    self->wanted = true;
    if (self->connection && !self->responded && !self->in_ended &&
        g_ascii_strcasecmp(http_header(self, "expect") ?: "", "100-continue") == 0)
        self->ops->respond(self, HTTP_CONTINUE, NULL);
}

void http_consume(http_exchange *self, size_t size)
{
    buffer_drop(&self->in, size);
    self->taken += size;
    if (self->connection && size > 0)
        self->ops->consumed(self, size);
}

void http_respond(http_exchange *self, int status, const char *const *headers, bool has_body)
{
    g_assert(!self->responded);
    self->responded = true;
    self->refused = status >= 400;
    self->out_ended = !has_body || g_str_equal(http_header(self, ":method"), "HEAD");
    if (self->connection)
        self->ops->respond(self, status, headers);
}

bool http_writable(const http_exchange *self)
{
    return self->out.size < OUT_MAX;
}

void http_write(http_exchange *self, const void *data, size_t size)
{
    if (!self->connection || self->out_ended)
        return;
    buffer_append(&self->out, data, size);
    self->ops->flush(self);
}

void http_end(http_exchange *self, const char *const *trailers)
{
    if (!self->connection || self->out_ended)
        return;
    self->out_ended = true;
    self->trailers = g_strdupv((char **)trailers);
    self->ops->flush(self);
}

void http_close(http_exchange *self)
{
    exchange_discard(self);
    self->handler = NULL;
    if (self->connection)
        self->ops->abandon(self);
    exchange_unref(self);
}
