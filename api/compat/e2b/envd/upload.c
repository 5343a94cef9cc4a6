/* POST /files: a form of files or one file's bytes, either of which may be in gzip. */
#define ZLIB_CONST
#include <zlib.h>

#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/envd/multipart.h"
#include "api/compat/e2b/envd/paths.h"
#include "api/compat/e2b/envd/routes.h"
#include "api/compat/e2b/envd/sink.h"
#include "common/http/body.h"

#define FILES_MAX 10000
#define METADATA_HEADER "x-metadata-"
#define INFLATED_SIZE ((size_t)64 << 10)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define SILENCE_MS 600000

struct upload {
    const struct e2b_visit *visit;
    const char *user, *path; /* as given */
    char *file_user;
    GPtrArray *attributes;
    json_t *metadata;
    json_t *written;
    multipart *form; /* NULL for bare bytes */
    sink *file;      /* NULL between files, and in a part that is no file */
    bool gzipped;
    bool gzip_ended;
    z_stream gzip;
};

static bool read_metadata(struct upload *self, GError **err)
{
    PbFileDetailsAttributesEntry entry = PB_INIT(FileDetailsAttributesEntry);
    GHashTableIter each;
    const char *name;

    g_hash_table_iter_init(&each, self->visit->exchange->headers);
    while (g_hash_table_iter_next(&each, (void **)&name, (void **)&entry.value)) {
        if (!g_str_has_prefix(name, METADATA_HEADER))
            continue;
        const char *key = name + strlen(METADATA_HEADER);
        g_autofree char *attribute = entry.key = g_strconcat(ENVD_METADATA_PREFIX, key, NULL);

        if (!*key || json_object_set_new(self->metadata, key, json_string(entry.value)) < 0)
            return fail(err, CODE_INVALID_ARGUMENT, "X-Metadata-KEY: give a key, and UTF-8 text");
        g_ptr_array_add(self->attributes, pb_copy(&entry));
    }
    return true;
}

static bool begin_file(void *arg, const char *name, const char *filename, GError **err)
{
    struct upload *self = arg;
    const char *given = *self->path ? self->path : filename ?: "";
    size_t count = json_array_size(self->written);

    if (!g_str_equal(name, "file"))
        return true;
    if (!*given)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "path: give one, in the URL or as a part's filename");
    if (*self->path && count)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "only the first file was written: for several, leave `path` out of the URL");
    if (count == FILES_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "only the first %d files were written; send the rest in another request",
                    FILES_MAX);
    g_autofree char *path = envd_path(self->visit, self->user, given, err);

    self->file = path ? sink_new(self->visit, path, self->file_user, self->attributes) : NULL;
    return self->file != NULL;
}

static bool add_to_file(void *arg, const uint8_t *data, size_t size, GError **err)
{
    const struct upload *self = arg;

    return !self->file || sink_write(self->file, data, size, err);
}

static bool end_file(void *arg, GError **err)
{
    struct upload *self = arg;

    if (!self->file)
        return true;
    g_autofree char *path = sink_finish(self->file, err);

    g_clear_pointer(&self->file, sink_free);
    if (!path)
        return false;
    if (strlen(path) >= (size_t)2 * PATH_MAX)
        return fail(err, CODE_INTERNAL, "the sandbox sent a malformed path");
    json_t *entry = json_pack("{ss sO*}", "type", "file", "metadata",
                              self->attributes->len ? self->metadata : NULL);

    envd_add_names(entry, path);
    json_array_append_new(self->written, entry);
    return true;
}

static bool take_plain(struct upload *self, const uint8_t *data, size_t size, GError **err)
{
    return self->form ? multipart_feed(self->form, data, size, err)
                      : add_to_file(self, data, size, err);
}

static bool take_gzip(struct upload *self, const uint8_t *data, size_t size, GError **err)
{
    g_autofree uint8_t *plain = g_malloc(INFLATED_SIZE);
    z_stream *gzip = &self->gzip;

    gzip->next_in = data;
    gzip->avail_in = size;
    do {
        /* A gzip file may be several, end to end. */
        if (self->gzip_ended)
            inflateReset(gzip);
        gzip->next_out = plain;
        gzip->avail_out = INFLATED_SIZE;
        int status = inflate(gzip, Z_NO_FLUSH);

        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
            return fail(err, CODE_INVALID_ARGUMENT, "the body is not gzip: %s",
                        gzip->msg ?: zError(status));
        self->gzip_ended = status == Z_STREAM_END;
        if (!take_plain(self, plain, INFLATED_SIZE - gzip->avail_out, err) || !fiber_check(err))
            return false;
        /* A little input may be very much output, which nothing need wait for. */
        fiber_yield();
    } while (gzip->avail_in || (!gzip->avail_out && !self->gzip_ended));
    return true;
}

static bool await_bytes(http_exchange *http, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(SILENCE_MS);

    return http_await(http, 1, err) || fail_within(err, "waiting for the rest of the upload: ");
}

static bool take_body(struct upload *self, GError **err)
{
    http_exchange *http = self->visit->exchange;

    while (await_bytes(http, err)) {
        size_t size = http->in.size;

        if (!size)
            return !self->gzipped || self->gzip_ended ||
                   fail(err, CODE_INVALID_ARGUMENT,
                        "the body ended in the middle of its gzip data");
        /* More arrives, and may move the buffer, while the sandbox is waited for. */
        g_autofree uint8_t *data = g_memdup2(http->in.data, size);

        http_consume(http, size);
        if (!(self->gzipped ? take_gzip : take_plain)(self, data, size, err))
            return false;
    }
    return false;
}

static bool has_type(const char *content_type, const char *type)
{
    return g_ascii_strncasecmp(content_type, type, strlen(type)) == 0;
}

static bool receive(struct upload *self, GError **err)
{
    static const struct multipart_handler parts = { begin_file, add_to_file, end_file };
    const char *type = http_header(self->visit->exchange, "content-type") ?: "";
    const char *encoding = http_header(self->visit->exchange, "content-encoding") ?: "identity";

    self->gzipped = g_ascii_strcasecmp(encoding, "gzip") == 0;
    if (!self->gzipped && g_ascii_strcasecmp(encoding, "identity") != 0)
        return fail(err, CODE_INVALID_ARGUMENT, "Content-Encoding: give gzip, or none");
    if (self->gzipped && inflateInit2(&self->gzip, GZIP_WINDOW_BITS) != Z_OK)
        return fail(err, CODE_INTERNAL, "zlib cannot start");
    if (has_type(type, "application/octet-stream"))
        return begin_file(self, "file", NULL, err) && take_body(self, err) && end_file(self, err);
    if (!has_type(type, "multipart/form-data"))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "set Content-Type to multipart/form-data or application/octet-stream");
    return (self->form = multipart_new(type, &parts, self, err)) && take_body(self, err) &&
           multipart_finish(self->form, err) &&
           (json_array_size(self->written) ||
            fail(err, CODE_INVALID_ARGUMENT, "the form has no part that is named \"file\""));
}

bool envd_upload(const struct e2b_visit *visit, const char *user, const char *path, GError **err)
{
    g_autofree char *file_user = envd_file_user(user);
    g_autoptr(GPtrArray) attributes = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(json_t) metadata = json_object();
    g_autoptr(json_t) written = json_array();
    struct upload self = { visit, user, path, file_user, attributes, metadata, written };
    bool ok = read_metadata(&self, err) && receive(&self, err);

    g_clear_pointer(&self.file, sink_free);
    g_clear_pointer(&self.form, multipart_free);
    inflateEnd(&self.gzip);
    if (ok)
        e2b_answer(visit->exchange, 200, (const char *[]){ ENVD_ANY_ORIGIN, NULL },
                   json_incref(written));
    return ok;
}
