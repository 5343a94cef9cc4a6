#include "common/rpc/grpc.h"

#include <inttypes.h>
#include <string.h>

#define TIMEOUT_MAX 99999999
/* Escaped, it stays under the 8 KiB of trailers that most clients accept. */
#define MESSAGE_BYTES_MAX 2000
#define UNESCAPED " !\"#$&'()*+,/:;<=>?@[\\]^`{|}"

char *grpc_timeout_format(int64_t ms)
{
    if (ms <= TIMEOUT_MAX)
        return g_strdup_printf("%" PRId64 "m", MAX(ms, 1));
    return ms / 1000 <= TIMEOUT_MAX ? g_strdup_printf("%" PRId64 "S", ms / 1000) : NULL;
}

bool grpc_timeout_parse(const char *text, int64_t *ms)
{
    static const struct {
        const char *name;
        int64_t times;
        int64_t over;
    } units[] = {
        { "H", 3600000, 1 }, { "M", 60000, 1 }, { "S", 1000, 1 },
        { "m", 1, 1 },       { "u", 1, 1000 },  { "n", 1, 1000000 },
    };
    size_t digits = strspn(text, G_CSET_DIGITS);

    for (size_t i = 0; i < G_N_ELEMENTS(units) && digits > 0 && digits <= 8; i++) {
        if (g_str_equal(text + digits, units[i].name)) {
            *ms = (g_ascii_strtoll(text, NULL, 10) * units[i].times + units[i].over - 1) /
                  units[i].over;
            return true;
        }
    }
    return false;
}

void grpc_status_add(GStrvBuilder *headers, const GError *status)
{
    g_autofree char *code = g_strdup_printf("%d", error_code(status));

    g_strv_builder_add_many(headers, "grpc-status", code, NULL);
    if (!status)
        return;
    g_autofree char *text =
        g_utf8_make_valid(status->message, (gssize)strnlen(status->message, MESSAGE_BYTES_MAX));
    /* HTTP/2 forbids a space at either end of a value. */
    g_autofree char *escaped = g_uri_escape_string(g_strstrip(text), UNESCAPED, FALSE);
    g_strv_builder_add_many(headers, "grpc-message", escaped, NULL);
}

bool grpc_is_response(const http_exchange *response)
{
    return g_strcmp0(http_header(response, ":status"), "200") == 0 &&
           g_str_has_prefix(http_header(response, "content-type") ?: "", GRPC_CONTENT_TYPE);
}

/* As gRPC reads a proxy's answer. */
static enum code code_of_http(const char *status)
{
    switch (g_ascii_strtoll(status, NULL, 10)) {
    case 400:
        return CODE_INTERNAL;
    case 401:
        return CODE_UNAUTHENTICATED;
    case 403:
        return CODE_PERMISSION_DENIED;
    case 404:
        return CODE_UNIMPLEMENTED;
    case 429:
    case 502:
    case 503:
    case 504:
        return CODE_UNAVAILABLE;
    default:
        return CODE_UNKNOWN;
    }
}

GError *grpc_status_of(const http_exchange *response)
{
    const char *code = http_header(response, "grpc-status");
    const char *escaped = http_header(response, "grpc-message") ?: "the call failed";
    const char *http = http_header(response, ":status") ?: "";
    uint64_t number = CODE_UNKNOWN;

    /* The body of what is not gRPC is never read, so that cannot have succeeded. */
    if (!code || (g_str_equal(code, "0") && !grpc_is_response(response)))
        return g_error_new(PADDOCK_ERROR, code_of_http(http),
                           "the server answered HTTP %s, with no gRPC status", http);
    if (g_str_equal(code, "0"))
        return NULL;
    g_autofree char *message = g_uri_unescape_string(escaped, NULL);
    g_ascii_string_to_unsigned(code, 10, 0, UINT32_MAX, &number, NULL);
    return error_from_wire(number, message ?: escaped);
}
