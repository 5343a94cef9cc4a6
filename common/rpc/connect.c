#include "common/rpc/connect.h"

#include <string.h>

#include "common/json/json.h"

#define TIMEOUT_MAX INT64_C(9999999999)

bool connect_timeout_parse(const char *text, int64_t *ms)
{
    return g_ascii_string_to_signed(text, 10, 0, TIMEOUT_MAX, ms, NULL);
}

int connect_http_status(const GError *error)
{
    static const int statuses[CODE_UNAUTHENTICATED + 1] = {
        [CODE_CANCELED] = 499,
        [CODE_INVALID_ARGUMENT] = 400,
        [CODE_DEADLINE_EXCEEDED] = 504,
        [CODE_NOT_FOUND] = 404,
        [CODE_ALREADY_EXISTS] = 409,
        [CODE_PERMISSION_DENIED] = 403,
        [CODE_RESOURCE_EXHAUSTED] = 429,
        [CODE_FAILED_PRECONDITION] = 400,
        [CODE_ABORTED] = 409,
        [CODE_OUT_OF_RANGE] = 400,
        [CODE_UNIMPLEMENTED] = 501,
        [CODE_UNAVAILABLE] = 503,
        [CODE_UNAUTHENTICATED] = 401,
    };

    return statuses[error_code(error)] ?: 500;
}

/* Takes the JSON. */
static GBytes *dump(json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_SHORT_REALS);

    json_decref(json);
    return g_bytes_new_take(text, strlen(text));
}

static json_t *describe(const GError *error)
{
    g_autofree char *message = g_utf8_make_valid(error->message, -1);

    return json_pack("{ssss}", "code", code_name(error_code(error)), "message", message);
}

GBytes *connect_error_body(const GError *error)
{
    return dump(describe(error));
}

GBytes *connect_end_of_stream(const GError *status)
{
    return dump(status ? json_pack("{so}", "error", describe(status)) : json_object());
}

GBytes *connect_from_json(const ProtobufCMessageDescriptor *type, GBytes *text, GError **err)
{
    g_autoptr(json_t) json = g_bytes_get_size(text) > 0 ? json_from_text(text, err) : json_object();
    void *message = json ? pb_from_json(type, json, err) : NULL;
    GBytes *binary = message ? pb_pack(message) : NULL;

    pb_free(message);
    return binary;
}

GBytes *connect_to_json(const ProtobufCMessageDescriptor *type, GBytes *binary, GError **err)
{
    void *message = pb_unpack(type, binary, err);
    GBytes *text = message ? dump(pb_to_json(message, JSON_WIRE)) : NULL;

    pb_free(message);
    return text;
}
