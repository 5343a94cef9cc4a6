/* A guest's requests to a grant's domain. What is sent on must have one reading, and be allowed. */
#include "nodeagent/gateway/intercept/request.h"
#include "tests/fuzz/fuzz.h"

#define SECRET "fuzz-secret-0123"
#define MESSAGE(Type, ...) (&(Pb##Type){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Type)), __VA_ARGS__ })

static char *rules[] = { "deny * /admin/**", "allow * /**" };
static PbGrantTarget *targets[] = { MESSAGE(GrantTarget, "a.test", 443, "Authorization",
                                            "Bearer {value}") };
static PbCredential *credentials[] = { MESSAGE(
    Credential, MESSAGE(Grant, "api", "", 1, targets, G_N_ELEMENTS(rules), rules, "placeholder"),
    SECRET) };
static const PbInterception *interception = MESSAGE(Interception, "", 1, credentials);

static void check_as_server(const GString *sent, const message *original, const GString *body)
{
    g_autoptr(message) seen = message_new(HTTP_REQUEST);
    g_autoptr(GError) error = NULL;
    struct buffer input = { 0 };
    unsigned hosts, secrets;

    buffer_append(&input, sent->str, sent->len);
    if (message_parse(seen, &input, &error)) {
        g_assert(seen->has_head && seen->ended == original->ended && input.size == 0);
        g_assert(g_string_equal(seen->line, original->line) && g_string_equal(seen->body, body));
        g_assert(!g_str_has_prefix(seen->line->str, "/admin/"));
        g_assert_cmpstr(message_header(seen, "Host", &hosts), ==, "a.test");
        g_assert(message_header(seen, "Authorization", &secrets) && secrets == 1 && hosts == 1);
    } else {
        /* Our own headers can take it past our own limits. */
        g_assert(strstr(error->message, " over "));
    }
    buffer_clear(&input);
}

static void forward(message *request)
{
    g_autoptr(verdict) judged = request_judge(request, interception, "a.test", 443);
    g_autoptr(GString) body = g_string_new_len(request->body->str, (gssize)request->body->len);

    if (judged->status)
        return;
    write_body(judged->head, request, "");
    check_as_server(judged->head, request, body);
    /* A server may echo anything. */
    mask_part(judged->mask, body, true);
    mask_part(judged->mask, judged->head, false);
    g_assert(!memmem(judged->head->str, judged->head->len, SECRET, strlen(SECRET)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t piece = size % 2 ? size : size % 61 + 1;
    g_autoptr(message) request = message_new(HTTP_REQUEST);
    struct buffer input = { 0 };
    bool valid = true;

    for (size_t at = 0; at < size && valid && !request->ended; at += piece) {
        buffer_append(&input, data + at, MIN(piece, size - at));
        valid = message_parse(request, &input, NULL);
    }
    if (valid && request->has_head)
        forward(request);
    buffer_clear(&input);
    return 0;
}
