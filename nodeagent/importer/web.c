#include "nodeagent/importer/web.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/http/address.h"
#include "common/templates/reference.h"

#define REDIRECTS_MAX 5
#define CONNECT_SECONDS 20L
#define STALL_SECONDS 60L
#define STALL_BYTES 1024L
#define OTHER_BODY_MAX 65536

typedef struct curl_slist header_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(header_list, curl_slist_free_all)

/* One for all calls, so that connections are kept. */
static CURL *curl;

struct body {
    const struct web_request *request;
    uint64_t size;
    bool too_large;
};

static char *part_of(CURLU *url, CURLUPart part)
{
    char *text = NULL;

    curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
    char *lower = g_ascii_strdown(text ?: "", -1);
    curl_free(text);
    return lower;
}

static char *origin_of(CURLU *url)
{
    g_autofree char *scheme = part_of(url, CURLUPART_SCHEME);
    g_autofree char *host = part_of(url, CURLUPART_HOST);
    g_autofree char *port = part_of(url, CURLUPART_PORT);

    return g_strdup_printf("%s://%s:%s", scheme, host, port);
}

static bool is_loopback(CURLU *url)
{
    g_autofree char *host = part_of(url, CURLUPART_HOST);

    return host_is_loopback(host);
}

bool web_is_loopback(const char *url)
{
    g_autoptr(CURLU) parsed = curl_url();

    return curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK && is_loopback(parsed);
}

/* libcurl is given this very parse, so it cannot read the URL in another way. */
static bool check_allowed(CURLU *url, const char *const *allowed, GError **err)
{
    g_autofree char *scheme = part_of(url, CURLUPART_SCHEME);
    g_autofree char *host = part_of(url, CURLUPART_HOST);
    g_autofree char *port = part_of(url, CURLUPART_PORT);

    if (!registries_allow(allowed, host, g_ascii_strtoull(port, NULL, 10)))
        return fail(err, CODE_PERMISSION_DENIED,
                    "the pull leads to %.255s:%s, which is not an allowed registry; an operator "
                    "can allow it",
                    host, port);
    return g_str_equal(scheme, "https") || (g_str_equal(scheme, "http") && is_loopback(url)) ||
           fail(err, CODE_PERMISSION_DENIED, "the pull leads to %.255s without HTTPS", host);
}

static size_t on_data(char *data, size_t one, size_t size, void *arg)
{
    struct body *body = arg;
    long status = 0;

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    body->size += size;
    if (status != 200)
        return body->size > OTHER_BODY_MAX ? 0 : size;
    body->too_large = body->size > body->request->size_max;
    return body->too_large ? 0 : write(body->request->file, data, size);
}

static header_list *add_header(header_list *list, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);

    return value ? curl_slist_append(list, line) : list;
}

static bool get_once(CURLU *url, const struct web_request *request, const char *authorization,
                     struct web_reply *reply, GError **err)
{
    g_autoptr(header_list) headers =
        add_header(add_header(NULL, "Accept", request->accept), "Authorization", authorization);
    g_autofree char *origin = origin_of(url);
    struct body body = { request };

    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_CURLU, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "paddock/" PADDOCK_VERSION);
    curl_easy_setopt(curl, CURLOPT_PROXY, is_loopback(url) ? "" : NULL);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, STALL_BYTES);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)CURL_MAX_READ_SIZE);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    CURLcode outcome = curl_easy_perform(curl);

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    reply->no_tls = outcome == CURLE_SSL_CONNECT_ERROR;
    if (body.too_large)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "%s sent more than the %" PRIu64 " bytes that were due", origin,
                    request->size_max);
    return outcome == CURLE_OK || (outcome == CURLE_WRITE_ERROR && reply->status != 200) ||
           fail(err, CODE_UNAVAILABLE, "%s: %s", origin, curl_easy_strerror(outcome));
}

static const char *reply_header(const char *name)
{
    struct curl_header *header;

    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) ? NULL : header->value;
}

bool web_get(const struct web_request *request, struct web_reply *reply, GError **err)
{
    g_autoptr(CURLU) url = curl_url();
    g_autofree char *first = NULL;
    const char *next = request->url;

    curl = curl ?: curl_easy_init();
    *reply = (struct web_reply){ 0 };
    if (ftruncate(request->file, 0) < 0 || lseek(request->file, 0, SEEK_SET) < 0)
        return fail_errno(err, "empty a file");
    for (int hops = 0; hops <= REDIRECTS_MAX; hops++) {
        if (curl_url_set(url, CURLUPART_URL, next, 0) != CURLUE_OK)
            return fail(err, CODE_INVALID_ARGUMENT, "the registry names a URL that is not valid");
        g_autofree char *origin = origin_of(url);
        first = first ?: g_strdup(origin);
        bool own = g_str_equal(origin, first);

        if (!check_allowed(url, request->allowed, err) ||
            !get_once(url, request, own ? request->authorization : NULL, reply, err))
            return false;
        if (reply->status / 100 != 3 || !(next = reply_header("Location"))) {
            reply->challenge = own ? g_strdup(reply_header("WWW-Authenticate")) : NULL;
            return true;
        }
    }
    return fail(err, CODE_INVALID_ARGUMENT, "the registry redirects over %d times", REDIRECTS_MAX);
}
