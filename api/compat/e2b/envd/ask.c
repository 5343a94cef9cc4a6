#include "api/compat/e2b/envd/ask.h"

#include "api/server/inner.h"
#include "common/base/marks.h"

static void *translate(const struct e2b_visit *visit, enum method_id method, json_t *request,
                       GError **err)
{
    const ProtobufCMessageDescriptor *type = methods[method].request;
    g_autoptr(json_t) taken = request;

    if (!request) {
        fail(err, CODE_INVALID_ARGUMENT, "a name in the request is not UTF-8");
        return NULL;
    }
    if (protobuf_c_message_descriptor_get_field_by_name(type, "sandbox"))
        json_object_set_new(taken, "sandbox", json_string(visit->sandbox));
    return pb_from_json(type, taken, err);
}

void *envd_ask(const struct e2b_visit *visit, enum method_id method, json_t *request, GError **err)
{
    void *message = translate(visit, method, request, err);
    void *reply = message ? inner_call(visit->key_hash, method, message, err) : NULL;

    pb_free(message);
    return reply;
}

stream *envd_open(const struct e2b_visit *visit, enum method_id method, json_t *request,
                  GError **err)
{
    void *message = translate(visit, method, request, err);
    g_autoptr(stream) call = message ? inner_open(visit->key_hash, method) : NULL;
    bool sent = call && envd_feed(call, message, err);

    pb_free(message);
    if (sent && !methods[method].client_streams)
        stream_end(call, NULL);
    return sent ? g_steal_pointer(&call) : NULL;
}

bool envd_feed(stream *call, const void *message, GError **err)
{
    g_autoptr(GError) error = NULL;

    return stream_send_pb(call, message, &error) || fail_with(err, call->failure ?: error);
}

bool envd_await_end(stream *call, GError **err)
{
    g_autoptr(GBytes) extra = NULL;

    return stream_recv(call, &extra, err) &&
           (!extra || fail(err, CODE_INTERNAL, "the sandbox sent more than it was asked for"));
}

static void *expect_within(stream *from, const ProtobufCMessageDescriptor *type, int64_t ms,
                           GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(ms);

    return stream_expect(from, type, err);
}

void *envd_expect(stream *from, const ProtobufCMessageDescriptor *type, int64_t quiet_ms,
                  envd_ping_fn ping, void *arg, GError **err)
{
    for (;;) {
        void *message = expect_within(from, type, quiet_ms, err);

        if (message || error_code(*err) != CODE_DEADLINE_EXCEEDED || from->failure ||
            !fiber_check(NULL))
            return message;
        g_clear_error(err);
        if (!ping(arg, err))
            return NULL;
    }
}

bool envd_failed_with(const GError *error, int cause)
{
    const char *reason = strrchr(error->message, ':');

    return g_str_has_prefix(error->message, FILE_ERROR) && reason &&
           g_str_has_prefix(reason + (reason[1] == ' ' ? 2 : 1), g_strerror(cause));
}

bool envd_judge(const struct e2b_visit *visit, GError **err)
{
    enum code code = error_code(*err);

    /* It took the mark of a file call's user for a part of the name. */
    if (g_str_has_prefix((*err)->message, UNKNOWN_USER "+")) {
        g_clear_error(err);
        return fail(err, CODE_UNIMPLEMENTED, ENVD_TOO_OLD);
    }
    /* E2B's clients have no call of that name. */
    if (g_str_has_suffix((*err)->message, OLD_GUEST)) {
        g_clear_error(err);
        return fail(err, code, ENVD_TOO_OLD);
    }
    if (g_str_has_prefix((*err)->message, UNKNOWN_USER))
        (*err)->code = CODE_UNAUTHENTICATED;
    if (g_str_has_prefix((*err)->message, FILE_ERROR)) {
        (*err)->code = code == CODE_FAILED_PRECONDITION ? CODE_INVALID_ARGUMENT : code;
        return false;
    }
    return code != CODE_INVALID_ARGUMENT && code != CODE_RESOURCE_EXHAUSTED && fiber_check(NULL) &&
           e2b_is_gone(visit);
}

const char *envd_text(const json_t *object, const char *key, GError **err)
{
    const char *text = "";

    return field_text(object, key, &text, err) ? text : NULL;
}
