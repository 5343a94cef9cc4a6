#include "scheduler/etcd/client.h"

#include <curl/curl.h>

#include "scheduler/etcd/transfers.h"

#define PAGE_KEYS 2000
#define PAGE_LIMIT_MS 15000

#define SPACE_REMEDY                                                                               \
    "; on each member run `etcdctl defrag`, or raise quota-backend-bytes and restart it, and "     \
    "then run `etcdctl alarm disarm`"

struct etcd {
    const char *const *urls;
    const char *const *current;
    struct curl_blob ca, certificate, key;
    struct curl_slist *headers;
    struct transfers transfers;
};

struct etcd_stream {
    struct etcd *etcd;
    const char *const *member;
    struct transfer transfer;
    char *request;
    size_t scanned; /* of the response, and found to have no end of line */
};

static struct curl_blob blob(char *text)
{
    return (struct curl_blob){ text, strlen(text), CURL_BLOB_NOCOPY };
}

struct etcd *etcd_new(const char *const *urls, const identity *me, GError **err)
{
    static const char *const headers[] = {
        "Content-Type: application/json",
        "Expect:",
        /* A member that is cut off from the others then fails instead of hanging. */
        "Grpc-Metadata-Hasleader: true",
    };
    const char *const *url = urls;

    while (*url && g_str_has_prefix(*url, "https://"))
        url++;
    if (*url || url == urls) {
        fail(err, CODE_INVALID_ARGUMENT, "etcd: \"%s\" is not a URL like https://HOST:2379",
             *url ? *url : "");
        return NULL;
    }
    struct etcd *self = g_new(struct etcd, 1);
    *self = (struct etcd){ urls, urls, blob(me->ca), blob(me->certificate), blob(me->key) };
    transfers_init(&self->transfers);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        self->headers = curl_slist_append(self->headers, headers[i]);
    return self;
}

etcd_stream *etcd_open(struct etcd *self, const char *path, json_t *request)
{
    etcd_stream *stream = g_new(etcd_stream, 1);
    g_autofree char *url = g_build_path("/", *self->current, "v3", path, NULL);
    CURL *easy = curl_easy_init();

    *stream = (etcd_stream){ self, self->current, .request = json_dumps(request, JSON_COMPACT) };
    json_decref(request);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, stream->request);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, self->headers);
    /* Giving up on a request then closes its connection, so a dead one is never used again. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &self->ca);
    curl_easy_setopt(easy, CURLOPT_SSLCERT_BLOB, &self->certificate);
    curl_easy_setopt(easy, CURLOPT_SSLKEY_BLOB, &self->key);
    transfer_start(&self->transfers, &stream->transfer, easy);
    return stream;
}

void etcd_close(etcd_stream *self)
{
    if (!self)
        return;
    transfer_clear(&self->etcd->transfers, &self->transfer);
    free(self->request);
    g_free(self);
}

/* Moves on to the next member, and so ends the other calls that are waiting on this one. */
static json_t *give_up(const etcd_stream *self, const char *why, GError **err)
{
    struct etcd *etcd = self->etcd;

    if (etcd->current == self->member && !*++etcd->current)
        etcd->current = etcd->urls;
    waitq_wake(&etcd->transfers.changed);
    fail(err, CODE_UNAVAILABLE, "etcd at %s: %.300s", *self->member, why);
    return NULL;
}

/* A call's error is at the top of its reply; a stream's is one level down. */
static json_t *parse(const etcd_stream *self, const char *text, size_t size, GError **err)
{
    g_autoptr(json_t) reply = json_loadb(text, size, 0, NULL);
    const json_t *error = json_object_get(reply, "error");

    if (!json_is_object(reply))
        return give_up(self, size ? text : "an empty reply", err);
    if (!error)
        return g_steal_pointer(&reply);
    const json_t *status = json_is_object(error) ? error : reply;
    const char *message = json_string_value(json_object_get(status, "message"));
    json_int_t code = json_integer_value(json_object_get(status, "code"));
    if (!message || code <= CODE_UNKNOWN || code == CODE_DEADLINE_EXCEEDED ||
        code >= CODE_UNAVAILABLE)
        return give_up(self, message ? message : text, err);
    fail(err, (enum code)code, "etcd at %s: %s%s", *self->member, message,
         strstr(message, "database space exceeded") ? SPACE_REMEDY : "");
    return NULL;
}

static bool await_news(const etcd_stream *self, GError **err)
{
    if (self->member == self->etcd->current)
        return waitq_wait(&self->etcd->transfers.changed, err);
    return fail(err, CODE_UNAVAILABLE, "etcd at %s failed another call", *self->member);
}

json_t *etcd_receive(etcd_stream *self, int64_t limit_ms, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(limit_ms);
    GString *response = self->transfer.response;
    const char *end;

    while (!(end = memchr(response->str + self->scanned, '\n', response->len - self->scanned))) {
        self->scanned = response->len;
        if (self->transfer.done)
            return give_up(self, *self->transfer.error ? self->transfer.error : "the stream ended",
                           err);
        if (!await_news(self, err))
            return NULL;
    }
    json_t *reply = parse(self, response->str, end - response->str, err);
    g_string_erase(response, 0, end + 1 - response->str);
    self->scanned = 0;
    return reply;
}

json_t *etcd_call(struct etcd *self, const char *path, json_t *request, int64_t limit_ms,
                  GError **err)
{
    g_autoptr(etcd_stream) call = etcd_open(self, path, request);
    g_auto(fiber_scope) limit = fiber_limit(limit_ms);
    g_autoptr(GError) error = NULL;
    const struct transfer *transfer = &call->transfer;

    while (!transfer->done && await_news(call, &error)) {
    }
    if (transfer->done && !*transfer->error)
        return parse(call, transfer->response->str, transfer->response->len, err);
    if (transfer->done)
        return give_up(call, transfer->error, err);
    if (error_code(error) == CODE_DEADLINE_EXCEEDED)
        return give_up(call, "no answer in time", err);
    g_propagate_error(err, g_steal_pointer(&error));
    return NULL;
}

json_t *etcd_page(struct etcd *self, const char *after, const char *end, int64_t *revision,
                  GError **err)
{
    /* With its NUL, it is the least key that comes after. */
    json_t *page = etcd_call(self, "kv/range",
                             json_pack("{so so si sI}", "key", etcd_bytes(after, strlen(after) + 1),
                                       "range_end", etcd_text(end), "limit", PAGE_KEYS, "revision",
                                       (json_int_t)*revision),
                             PAGE_LIMIT_MS, err);

    if (!*revision)
        *revision = etcd_revision(page);
    return page;
}

json_t *etcd_bytes(const void *data, size_t size)
{
    g_autofree char *encoded = g_base64_encode(data, size);

    return json_string_nocheck(encoded);
}

json_t *etcd_text(const char *text)
{
    return etcd_bytes(text, strlen(text));
}

GBytes *etcd_get_bytes(const json_t *object, const char *field)
{
    const char *encoded = json_string_value(json_object_get(object, field));
    size_t size;
    void *data = g_base64_decode(encoded ? encoded : "", &size);

    return g_bytes_new_take(data, size);
}

char *etcd_get_text(const json_t *object, const char *field)
{
    g_autoptr(GBytes) bytes = etcd_get_bytes(object, field);
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);

    return g_strndup(size ? data : "", size);
}

int64_t etcd_get_number(const json_t *object, const char *field)
{
    const char *digits = json_string_value(json_object_get(object, field));

    return digits ? g_ascii_strtoll(digits, NULL, 10) : 0;
}

int64_t etcd_revision(const json_t *reply)
{
    return etcd_get_number(json_object_get(reply, "header"), "revision");
}
