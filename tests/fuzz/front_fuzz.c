/*
 * A request to the E2B or MCP front end. The pieces are its headers, its body, and what a server in
 * the sandbox answers. $KEY, $ACCESS, $TRAFFIC and $SIGNATURE stand for good credentials, and no
 * call may go beyond those that it shows. Behind the front ends, each method has a fixed reply.
 */
#include <openssl/sha.h>

#include "api/compat/e2b/base/signature.h"
#include "api/compat/e2b/base/token.h"
#include "api/compat/e2b/e2b.h"
#include "api/compat/mcp/endpoint.h"
#include "api/server/admission.h"
#include "api/server/dispatch.h"
#include "api/server/inner.h"
#include "api/server/scheduler.h"
#include "common/http/body.h"
#include "common/http/http2.h"
#include "common/http/server.h"
#include "common/json/json.h"
#include "common/pki/seal.h"
#include "common/pki/token.h"
#include "tests/fuzz/fuzz.h"

#define KEY_DIGITS "5f0c7a91d3e8b246c17e90ab34f6d2857be1094c6a3fd852"
#define ID "sb-0123456789abcdef0123"
#define SIGNED_PATH "/signed"
#define SANDBOX                                                                                    \
    "{'id':'" ID "','settings':{},'createdAt':'2030-01-01T00:00:00Z',"                             \
    "'lease':{'endsAt':'2030-01-02T00:00:00Z','notes':{'metadata':'{}'}}}"

enum {
    HEAD,
    BODY,
    PORT_ANSWER
};

/* An array of messages, for each that needs more than an empty one. */
static const char *const replies[METHOD_COUNT] = {
    [METHOD_GET_SANDBOX] = "[" SANDBOX "]",
    [METHOD_CREATE_SANDBOX] = "[" SANDBOX "]",
    [METHOD_UPDATE_SANDBOX] = "[" SANDBOX "]",
    [METHOD_LIST_SANDBOXES] = "[{'sandboxes':[" SANDBOX "]}]",
    [METHOD_RUN_STREAM] = "[{'pid':7},{'output':{'data':'aGk='}},{'ended':{'reason':'exit'}}]",
    [METHOD_READ_LOGS] = "[{'opened':{'process':{}}},{'ended':{'reason':'exit'}}]",
    [METHOD_STREAM_CODE] = "[{'stdout':'hi'},{'ended':{}}]",
    [METHOD_READ_FILE] = "[{'text':'guest:x:1:1::/home/guest:/bin/sh'}]",
    [METHOD_DOWNLOAD_FILES] = "[{'items':[{'data':'aGk=','size':2}]}]",
};

static struct {
    char *key_hash, *access, *traffic, *signature;
} good;

static struct {
    GBytes *input, *port_answer;
    bool to_port;
} now;

static struct http2 *connection;
static unsigned handlers;

static const char *text_in(const ProtobufCMessage *request, const char *name)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(request->descriptor, name);

    return field ? G_STRUCT_MEMBER(char *, request, field->offset) : "";
}

static void check_allowed(enum method_id method, const void *request)
{
    const char *sandbox = text_in(request, "sandbox");

    if (count_of("$KEY", now.input))
        return;
    g_assert(!*sandbox || g_str_equal(sandbox, ID));
    if (method == METHOD_CONNECT_PORT)
        g_assert(count_of("$TRAFFIC", now.input));
    else if (method == METHOD_GET_SANDBOX || count_of("$ACCESS", now.input))
        g_assert(count_of("$", now.input));
    else if (method == METHOD_DOWNLOAD_FILES || method == METHOD_STAT_FILE)
        g_assert(count_of("$SIGNATURE", now.input) &&
                 g_str_equal(text_in(request, "path"), SIGNED_PATH));
    else
        g_assert(count_of("$TRAFFIC", now.input) && strstr(methods[method].path, "Context"));
}

static void send_replies(const struct rpc_call *call)
{
    g_autofree char *text = g_strdelimit(g_strdup(replies[call->method->id] ?: "[{}]"), "'", '"');
    g_autoptr(json_t) all = json_loads(text, 0, NULL);

    for (size_t i = 0; i < json_array_size(all); i++) {
        scoped_pb void *reply = pb_from_json(call->method->response, json_array_get(all, i), NULL);

        stream_send_pb(call->stream, reply, NULL);
    }
}

static void answer_as_port(stream *call)
{
    PbPortData said = PB_INIT(PortData);

    now.to_port = true;
    said.data.data = (uint8_t *)g_bytes_get_data(now.port_answer, &said.data.len);
    said.end = true;
    stream_send_pb(call, &said, NULL);
}

/* These three take the place of dispatch.c and scheduler.c. */
bool dispatch_as(const char *key_hash, struct rpc_call *call, GError **err)
{
    enum method_id method = call->method->id;
    scoped_pb void *request = stream_expect(call->stream, call->method->request, err);

    if (!request)
        return false;
    if (!g_str_equal(key_hash, good.key_hash))
        return fail(err, CODE_UNAUTHENTICATED, "no such key");
    check_allowed(method, request);
    send_replies(call);
    if (method == METHOD_CONNECT_PORT)
        answer_as_port(call->stream);
    for (GBytes *more; stream_recv(call->stream, &more, NULL) && more; g_bytes_unref(more))
        if (method == METHOD_STREAM_INPUT)
            send_replies(call);
    return true;
}

void *scheduler_call_pb(enum method_id method, const PbCaller *caller, const void *request,
                        GError **err)
{
    PbTokenKey key = PB_INIT(TokenKey);
    PbCaller member = PB_INIT(Caller);

    key.key = (ProtobufCBinaryData){ sizeof(struct secret_key), (uint8_t *)KEY_DIGITS };
    member.role = PB_ROLE_MEMBER;
    if (method == METHOD_GET_TOKEN_KEY)
        return pb_copy(&key);
    if (method == METHOD_AUTHENTICATE && g_str_equal(text_in(request, "key_hash"), good.key_hash))
        return pb_copy(&member);
    fail(err, CODE_UNAUTHENTICATED, "no such key");
    return NULL;
}

bool scheduler_is_trusted(void)
{
    return true;
}

static void serve(http_exchange *http, void *unused)
{
    handlers++;
    if (!e2b_serve(http) && !mcp_serve(http))
        http_respond(http, 404, NULL, false);
    handlers--;
}

static char *sign(const char *token)
{
    g_autofree char *text = g_strconcat(SIGNED_PATH ":read::", token, NULL);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    g_autofree char *encoded =
        g_base64_encode(SHA256((uint8_t *)text, strlen(text), digest), sizeof digest);

    return g_uri_escape_string(g_strchomp(g_strdelimit(encoded, "=", ' ')), NULL, FALSE);
}

static struct http_server *start(void)
{
    static const struct http_server_config config = { "127.0.0.1:0", .serve = serve };

    admission_start(TENANT_CALLS_DEFAULT);
    g_assert(e2b_tokens_prepare(NULL));
    good.key_hash = secret_hash(API_KEY_PREFIX KEY_DIGITS);
    good.access = e2b_token(E2B_ACCESS, ID, good.key_hash);
    good.traffic = e2b_token(E2B_TRAFFIC, ID, good.key_hash);
    good.signature = sign(good.access);
    /* As in a flood, so that a wrong signature is refused without a search and its pause. */
    while (allowance_enter("signed URLs not seen before", (struct limits){ 0, 1000 }, 0, NULL))
        continue;
    return http_server_start(&config, NULL);
}

static void carry(void *socket)
{
    struct http2 *own = connection;

    http2_run(own, "", 0);
    connection = connection == own ? NULL : connection;
    sock_close(socket);
}

/* The usual client would not let the input choose :authority. */
static http_exchange *ask(const struct http_server *server, GBytes *head)
{
    g_autoptr(GString) text =
        g_string_new_len(g_bytes_get_data(head, NULL), (gssize)g_bytes_get_size(head));

    if (!connection || !http2_has_room(connection)) {
        const char *port = strchr(http_server_address(server), ':') + 1;
        sock *socket =
            sock_dial("127.0.0.1", (int)g_ascii_strtoll(port, NULL, 10), NULL, NULL, NULL);

        connection = http2_new(socket, NULL, NULL);
        fiber_go(carry, socket);
    }
    g_string_prepend(text, ":scheme http\n");
    g_string_replace(text, "$KEY", KEY_DIGITS, 0);
    g_string_replace(text, "$ACCESS", good.access, 0);
    g_string_replace(text, "$TRAFFIC", good.traffic, 0);
    g_string_replace(text, "$SIGNATURE", good.signature, 0);
    g_autoptr(GBytes) lines = g_bytes_new_static(text->str, text->len);
    g_auto(GStrv) headers = headers_in(lines);

    return http2_request(connection, (const char *const *)headers);
}

/* No request is the server's own fault, and JSON-RPC's replies are a result or an error. */
static void check_answer(const http_exchange *http, GBytes *body)
{
    g_assert_cmpstr(http_header(http, ":status"), !=, "500");
    if (!g_bytes_get_size(body) ||
        g_strcmp0(http_header(http, "content-type"), "application/json") != 0)
        return;
    g_autoptr(json_t) reply =
        json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), JSON_ALLOW_NUL, NULL);
    const json_t *first = json_array_get(reply, 0) ?: reply;

    g_assert(reply);
    g_assert(!json_object_get(first, "jsonrpc") ||
             (json_object_get(first, "id") &&
              !json_object_get(first, "result") != !json_object_get(first, "error")));
}

static void converse(GBytes *input)
{
    static struct http_server *server;
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_auto(fiber_scope) limit = fiber_limit(HUNG_MS);
    GBytes *body = piece_at(pieces, BODY);

    server = server ?: start();
    e2b_expect_signatures(ID, good.key_hash, good.access);
    now = (typeof(now)){ input, piece_at(pieces, PORT_ANSWER) };
    http_exchange *http = ask(server, piece_at(pieces, HEAD));

    http_write(http, g_bytes_get_data(body, NULL), g_bytes_get_size(body));
    http_end(http, NULL);
    g_autoptr(GBytes) answer = http_read_all(http, MESSAGE_MAX, NULL);

    if (answer && !now.to_port)
        check_answer(http, answer);
    http_close(http);
    while (handlers && fiber_check(NULL))
        fiber_yield();
    inner_drain();
    g_assert(fiber_check(NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new_static(data, size);

    on_loop(converse, input);
    return 0;
}
