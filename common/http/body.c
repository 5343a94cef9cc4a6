#include "common/http/body.h"

#include <string.h>

#include "common/http/pressure.h"

static bool await_progress(http_exchange *self, GError **err)
{
    if (self->failure)
        return fail_with(err, self->failure);
    if (!self->connection)
        return fail(err, CODE_UNAVAILABLE, "the connection was closed");
    return waitq_wait(&self->progress, err);
}

bool http_await(http_exchange *self, size_t size, GError **err)
{
    http_want_body(self);
    while (self->in.size < size && !self->in_ended)
        if (!await_progress(self, err))
            return false;
    pressure_wait();
    return fiber_check(err);
}

static bool refuse_size(size_t max, GError **err)
{
    g_autofree char *limit = g_format_size_full(max, G_FORMAT_SIZE_IEC_UNITS);

    return fail(err, CODE_RESOURCE_EXHAUSTED, "the body is over %s; send less at a time", limit);
}

GBytes *http_read_all(http_exchange *self, size_t max, GError **err)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    bool ok = g_ascii_strtoull(http_header(self, "content-length") ?: "", NULL, 10) <= max ||
              refuse_size(max, err);

    while (ok && (ok = http_await(self, 1, err)) && self->in.size > 0) {
        ok = self->in.size <= max - body->len || refuse_size(max, err);
        if (ok)
            g_byte_array_append(body, self->in.data, self->in.size);
        http_consume(self, self->in.size);
    }
    return ok ? g_byte_array_free_to_bytes(g_steal_pointer(&body)) : NULL;
}

bool http_send(http_exchange *self, const void *data, size_t size, GError **err)
{
    while (!http_writable(self))
        if (!await_progress(self, err))
            return false;
    http_write(self, data, size);
    return self->failure ? fail_with(err, self->failure) : fiber_check(err);
}

void http_answer(http_exchange *self, int status, const char *content_type, const char *const *more,
                 const void *data, size_t size)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, "content-type", content_type, NULL);
    if (more)
        g_strv_builder_addv(builder, (const char **)more);
    g_auto(GStrv) headers = g_strv_builder_end(builder);
    http_respond(self, status, (const char *const *)headers, true);
    http_write(self, data, size);
    http_end(self, NULL);
}

bool http_path_is(const http_exchange *self, const char *path)
{
    const char *given = http_header(self, ":path") ?: "";

    return g_str_has_prefix(given, path) && strcspn(given, "?") == strlen(path);
}

GHashTable *http_query(const http_exchange *self, GError **err)
{
    const char *mark = strchr(http_header(self, ":path") ?: "", '?');
    g_autoptr(GError) error = NULL;
    GHashTable *values =
        g_uri_parse_params(mark ? mark + 1 : "", -1, "&", G_URI_PARAMS_WWW_FORM, &error);

    if (!values)
        fail(err, CODE_INVALID_ARGUMENT, "the URL's query: %s; write it as NAME=VALUE&NAME=VALUE",
             error->message);
    return values;
}
