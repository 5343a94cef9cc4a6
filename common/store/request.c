#include "common/store/request.h"

#include <curl/curl.h>
#include <openssl/sha.h>

#include "common/base/hex.h"
#include "common/store/backend.h"
#include "common/store/role.h"

#define TRIES 4
#define FIRST_PAUSE_US 100000
/* No further try begins after this long. */
#define RETRY_FOR_US (15 * G_TIME_SPAN_SECOND)
#define CONNECT_SECONDS 10L
#define STALL_SECONDS 30L
#define STALL_BYTES_A_SECOND 1024L
/* Whoever waits for a sweep counts on its deletions having ended. */
#define DELETE_SECONDS 20L
#define COMPLAINT_MAX 65536
#define CODE_MAX 64

struct reply {
    GByteArray *body;
    size_t most;
    long status;
    CURLcode outcome;
    char code[CODE_MAX]; /* of the service's complaint */
};

struct walk {
    element_fn visit;
    void *arg;
    GString *text;
};

static void on_start(GMarkupParseContext *context, const char *name, const char **names,
                     const char **values, void *arg, GError **err)
{
    g_string_truncate(((struct walk *)arg)->text, 0);
}

static void on_text(GMarkupParseContext *context, const char *text, size_t size, void *arg,
                    GError **err)
{
    g_string_append_len(((struct walk *)arg)->text, text, (gssize)size);
}

static void on_end(GMarkupParseContext *context, const char *name, void *arg, GError **err)
{
    const struct walk *walk = arg;
    const GSList *parent = g_markup_parse_context_get_element_stack(context)->next;

    walk->visit(parent ? parent->data : "", name, walk->text->str, walk->arg);
}

bool xml_walk(GBytes *document, element_fn visit, void *arg)
{
    static const GMarkupParser parser = { on_start, on_end, on_text };
    g_autoptr(GString) text = g_string_new(NULL);
    struct walk walk = { visit, arg, text };
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &walk, NULL);
    size_t size;
    const char *data = g_bytes_get_data(document, &size);

    return size && g_markup_parse_context_parse(context, data, (gssize)size, NULL) &&
           g_markup_parse_context_end_parse(context, NULL);
}

/* Each keeps its connection. */
static GAsyncQueue *idle_handles(void)
{
    static GAsyncQueue *handles;

    if (g_once_init_enter(&handles))
        g_once_init_leave(&handles, g_async_queue_new());
    return handles;
}

static size_t on_body(char *data, size_t unit, size_t size, void *arg)
{
    struct reply *reply = arg;

    if (reply->body->len + size > reply->most)
        return 0;
    g_byte_array_append(reply->body, (uint8_t *)data, size);
    return size;
}

static char *url_of(const bucket *to, const struct s3_request *request)
{
    g_autofree char *key = g_uri_escape_string(request->key ?: "", "/", FALSE);

    return request->key ? g_strconcat(to->endpoint, "/", to->name, "/", to->prefix, key, NULL)
                        : g_strconcat(to->endpoint, "/", to->name, "?", request->query, NULL);
}

/* The service checks the body against this hash, which is signed. */
static struct curl_slist *headers_of(const bucket *to, const void *body, size_t size)
{
    g_autofree char *token = g_strconcat("x-amz-security-token: ", to->token, NULL);
    uint8_t sum[SHA256_DIGEST_LENGTH];

    g_autofree char *hash =
        hex_after("x-amz-content-sha256: ", SHA256(body, size, sum), sizeof sum);
    struct curl_slist *headers = curl_slist_append(NULL, hash);
    headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
    return to->token && *to->token ? curl_slist_append(headers, token) : headers;
}

static void try_once(const bucket *to, struct s3_request *request, struct reply *reply)
{
    CURL *curl = g_async_queue_try_pop(idle_handles()) ?: curl_easy_init();
    g_autofree char *url = url_of(to, request);
    g_autofree char *signing = g_strdup_printf("aws:amz:%s:s3", to->region);
    size_t size = 0;
    const void *body = (request->body ? g_bytes_get_data(request->body, &size) : NULL) ?: "";
    struct curl_slist *headers = headers_of(to, body, size);
    curl_off_t length = 0;

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)g_str_equal(request->method, "HEAD"));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, to->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, to->secret);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* Waiting for leave to send would cost each piece a round trip. */
    curl_easy_setopt(curl, CURLOPT_EXPECT_100_TIMEOUT_MS, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, STALL_BYTES_A_SECOND);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    if (g_str_equal(request->method, "DELETE"))
        curl_easy_setopt(curl, CURLOPT_TIMEOUT, DELETE_SECONDS);
    if (to->authority)
        curl_easy_setopt(curl, CURLOPT_CAINFO, to->authority);
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    }
    reply->outcome = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    request->length = MAX(length, 0);
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    g_async_queue_push_front(idle_handles(), curl);
}

/* Only the code is shown: the rest of a complaint may echo the credentials. */
static void note_code(const char *parent, const char *name, const char *text, void *arg)
{
    struct reply *reply = arg;

    if (g_str_equal(parent, "Error") && g_str_equal(name, "Code")) {
        g_strlcpy(reply->code, text, sizeof reply->code);
        g_strcanon(reply->code, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    }
}

static bool is_full(const struct reply *reply)
{
    return reply->status == 507 || strstr(reply->code, "Quota") || strstr(reply->code, "Full");
}

static bool may_pass(const struct reply *reply)
{
    if (reply->outcome)
        return reply->outcome != CURLE_WRITE_ERROR && reply->outcome != CURLE_SSL_CACERT_BADFILE &&
               reply->outcome != CURLE_PEER_FAILED_VERIFICATION;
    return !is_full(reply) && (reply->status >= 500 || reply->status == 429 ||
                               reply->status == 408 || g_str_equal(reply->code, "RequestTimeout"));
}

static bool judge(const struct s3_request *request, const struct reply *reply, GError **err)
{
    bool succeeded = reply->status / 100 == 2;
    const char *remedy = "check the endpoint and the region in `store`";

    if (succeeded && (reply->outcome == CURLE_WRITE_ERROR ||
                      (!reply->outcome && request->most && reply->body->len > request->most)))
        return fail_oversized(request->key ?: "a listing", err);
    if (reply->outcome)
        return fail(err, may_pass(reply) ? CODE_UNAVAILABLE : CODE_FAILED_PRECONDITION,
                    "the store cannot be reached (%s); an operator must check the service, and "
                    "`store`",
                    curl_easy_strerror(reply->outcome));
    if (succeeded)
        return true;
    if (is_full(reply))
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "the store is full (HTTP %ld %s); an operator must give it more room",
                    reply->status, reply->code);
    if (may_pass(reply))
        return fail(err, CODE_UNAVAILABLE, "the store is failing (HTTP %ld %s); try again later",
                    reply->status, reply->code);
    if (g_str_equal(reply->code, "NoSuchBucket"))
        remedy = "create the bucket, or correct its name in `store`";
    else if (reply->status == 404 && request->key && !request->body)
        return fail_no_object(request->key, err);
    else if (reply->status == 401 || reply->status == 403)
        remedy = "check its credentials and their rights, the region, and the clock";
    return fail(err, CODE_FAILED_PRECONDITION,
                "the store refuses a %s (HTTP %ld%s%s); an operator must %s", request->method,
                reply->status, *reply->code ? " " : "", reply->code, remedy);
}

static GBytes *send_signed(const bucket *to, struct s3_request *request, GError **err)
{
    int64_t last_us = g_get_monotonic_time() + RETRY_FOR_US;

    for (int tries = 1, pause_us = FIRST_PAUSE_US;; tries++, pause_us *= 3) {
        g_autoptr(GByteArray) body = g_byte_array_new();
        struct reply reply = { body, MAX(request->most, COMPLAINT_MAX) };

        try_once(to, request, &reply);
        if (reply.status >= 300) {
            g_autoptr(GBytes) complaint = g_bytes_new_static(body->data, body->len);

            xml_walk(complaint, note_code, &reply);
        }
        if (!may_pass(&reply) || tries == TRIES || g_get_monotonic_time() > last_us)
            return judge(request, &reply, err) ? g_byte_array_free_to_bytes(g_steal_pointer(&body))
                                               : NULL;
        g_usleep(g_random_int_range(pause_us / 2, pause_us));
    }
}

GBytes *s3_send(const bucket *to, struct s3_request *request, GError **err)
{
    if (!to->metadata)
        return send_signed(to, request, err);
    g_auto(GStrv) lent = role_credentials(to->metadata, err);
    bucket as_role = *to;

    if (!lent)
        return NULL;
    as_role.key_id = lent[ROLE_KEY_ID];
    as_role.secret = lent[ROLE_SECRET];
    as_role.token = lent[ROLE_TOKEN];
    return send_signed(&as_role, request, err);
}
