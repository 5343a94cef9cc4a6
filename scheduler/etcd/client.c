#include "scheduler/etcd/client.h"

#include <curl/curl.h>

#include "scheduler/etcd/transfers.h"

#define PAGE_KEYS 2000
#define PAGE_LIMIT_MS 15000
/* Before each message: a byte of flags, and its size in four. */
#define PREFIX_BYTES 5

#define SPACE_REMEDY                                                                               \
    "; on each member run `etcdctl defrag`, or raise quota-backend-bytes and restart it, and "     \
    "then run `etcdctl alarm disarm`"

static const struct {
    const char *path;
    const ProtobufCMessageDescriptor *reply;
} calls[] = {
    [ETCD_RANGE] = { "etcdserverpb.KV/Range", PB_TYPE(EtcdPage) },
    [ETCD_TRANSACT] = { "etcdserverpb.KV/Txn", PB_TYPE(EtcdOutcome) },
    [ETCD_COMPACT] = { "etcdserverpb.KV/Compact", PB_TYPE(EtcdDone) },
    [ETCD_WATCH] = { "etcdserverpb.Watch/Watch", PB_TYPE(EtcdNews) },
    [ETCD_GRANT] = { "etcdserverpb.Lease/LeaseGrant", PB_TYPE(EtcdLease) },
    [ETCD_KEEP_ALIVE] = { "etcdserverpb.Lease/LeaseKeepAlive", PB_TYPE(EtcdLease) },
    [ETCD_REVOKE] = { "etcdserverpb.Lease/LeaseRevoke", PB_TYPE(EtcdDone) },
};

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
    enum etcd_method method;
    struct transfer transfer;
    uint8_t *request;
};

static struct curl_blob blob(char *text)
{
    return (struct curl_blob){ text, strlen(text), CURL_BLOB_NOCOPY };
}

struct etcd *etcd_new(const char *const *urls, const identity *me, GError **err)
{
    static const char *const headers[] = {
        "Content-Type: application/grpc",
        "TE: trailers",
        /* A member that is cut off from the others then fails instead of hanging. */
        "Hasleader: true",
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

static uint8_t *frame(const void *message, size_t *size)
{
    uint32_t body = protobuf_c_message_get_packed_size(message), announced = GUINT32_TO_BE(body);
    uint8_t *framed = g_malloc(*size = PREFIX_BYTES + body);

    framed[0] = 0;
    memcpy(framed + 1, &announced, sizeof announced);
    protobuf_c_message_pack(message, framed + PREFIX_BYTES);
    return framed;
}

etcd_stream *etcd_open(struct etcd *self, enum etcd_method method, const void *request)
{
    etcd_stream *stream = g_new(etcd_stream, 1);
    g_autofree char *url = g_build_path("/", *self->current, calls[method].path, NULL);
    CURL *easy = curl_easy_init();
    size_t size;

    *stream = (etcd_stream){ self, self->current, method, .request = frame(request, &size) };
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, stream->request);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)size);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2TLS);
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
    g_free(self->request);
    g_free(self);
}

/* Moves on to the next member, and so ends the other calls that are waiting on this one. */
static void *give_up(const etcd_stream *self, const char *why, GError **err)
{
    struct etcd *etcd = self->etcd;

    if (etcd->current == self->member && !*++etcd->current)
        etcd->current = etcd->urls;
    waitq_wake(&etcd->transfers.changed);
    fail(err, CODE_UNAVAILABLE, "etcd at %s: %.300s", *self->member, why);
    return NULL;
}

/* Why a transfer that is done has no further message. */
static void *explain(const etcd_stream *self, GError **err)
{
    const char *status = transfer_header(&self->transfer, "grpc-status");
    int64_t code = g_ascii_strtoll(status, NULL, 10);
    g_autofree char *message =
        g_uri_unescape_string(transfer_header(&self->transfer, "grpc-message"), NULL);

    if (!message || !*message)
        return give_up(self, *self->transfer.error ? self->transfer.error : "the call ended", err);
    if (code <= CODE_UNKNOWN || code == CODE_DEADLINE_EXCEEDED || code >= CODE_UNAVAILABLE)
        return give_up(self, message, err);
    fail(err, (enum code)code, "etcd at %s: %s%s", *self->member, message,
         strstr(message, "database space exceeded") ? SPACE_REMEDY : "");
    return NULL;
}

/* Of the next message with its prefix, or 0 until all of that has come. */
static size_t whole_size(const etcd_stream *self)
{
    const GString *response = self->transfer.response;
    uint32_t announced;

    if (response->len < PREFIX_BYTES)
        return 0;
    memcpy(&announced, response->str + 1, sizeof announced);
    size_t size = PREFIX_BYTES + (size_t)GUINT32_FROM_BE(announced);
    return size <= response->len ? size : 0;
}

static void *take_message(etcd_stream *self, GError **err)
{
    GString *response = self->transfer.response;
    size_t size = whole_size(self);

    if (!size)
        return explain(self, err);
    void *message = protobuf_c_message_unpack(calls[self->method].reply, NULL, size - PREFIX_BYTES,
                                              (const uint8_t *)response->str + PREFIX_BYTES);
    g_string_erase(response, 0, (gssize)size);
    return message ?: give_up(self, "a reply that is not etcd's", err);
}

static bool await_news(const etcd_stream *self, GError **err)
{
    if (self->member == self->etcd->current)
        return waitq_wait(&self->etcd->transfers.changed, err);
    return fail(err, CODE_UNAVAILABLE, "etcd at %s failed another call", *self->member);
}

void *etcd_receive(etcd_stream *self, int64_t limit_ms, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(limit_ms);

    while (!whole_size(self) && !self->transfer.done)
        if (!await_news(self, err))
            return NULL;
    return take_message(self, err);
}

void *etcd_call(struct etcd *self, enum etcd_method method, const void *request, int64_t limit_ms,
                GError **err)
{
    g_autoptr(etcd_stream) call = etcd_open(self, method, request);
    g_auto(fiber_scope) limit = fiber_limit(limit_ms);
    g_autoptr(GError) error = NULL;

    while (!call->transfer.done && await_news(call, &error)) {
    }
    if (call->transfer.done)
        return take_message(call, err);
    if (error_code(error) == CODE_DEADLINE_EXCEEDED)
        return give_up(call, "no answer in time", err);
    g_propagate_error(err, g_steal_pointer(&error));
    return NULL;
}

PbEtcdPage *etcd_page(struct etcd *self, const char *after, const char *end, int64_t *revision,
                      GError **err)
{
    /* The least text that comes after. */
    g_autofree char *first = g_strconcat(after, "\1", NULL);
    PbEtcdRange range = PB_INIT(EtcdRange);

    range.key = first;
    range.range_end = (char *)end;
    range.limit = PAGE_KEYS;
    range.revision = *revision;
    PbEtcdPage *page = etcd_call(self, ETCD_RANGE, &range, PAGE_LIMIT_MS, err);
    if (page && !*revision)
        *revision = etcd_revision(page->header);
    return page;
}

int64_t etcd_revision(const PbEtcdHeader *header)
{
    return header ? header->revision : 0;
}

const PbEtcdPair *etcd_first_pair(const PbEtcdPage *page)
{
    static const PbEtcdPair absent = PB_INIT(EtcdPair);

    return page && page->n_pairs ? page->pairs[0] : &absent;
}
